"""Writes a PMPI tool that counts the calls of every function in an mpi.h, independently of --profile."""

import re

PROTOTYPE = re.compile(r"^(?:OMPI_DECLSPEC\s+)?int\s+(MPI_\w+)\s*\(([^()]*)\)", re.MULTILINE)
PARAMETER_NAME = re.compile(r"(\w+)\s*(?:\[\w*\]\s*)*$")


def counter_source(header: str) -> str:
    """Each process prints `counted NAME CALLS` as it ends."""
    functions = {name: words for name, words in PROTOTYPE.findall(header) if "..." not in words}
    lines = ["#include <mpi.h>", "#include <stdio.h>", f"static long calls[{len(functions)}];"]
    for index, (name, words) in enumerate(functions.items()):
        names = [] if words == "void" else [PARAMETER_NAME.findall(word)[0] for word in words.split(",")]
        lines.append(f"int {name}({words}) {{ ++calls[{index}]; return P{name}({', '.join(names)}); }}")
    lines.append(f"""
static const char* const names[] = {{"{'", "'.join(functions)}"}};
__attribute__((destructor)) static void report(void) {{
  for (int index = 0; index < {len(functions)}; ++index) {{
    if (calls[index] != 0) printf("counted %s %ld\\n", names[index], calls[index]);
  }}
}}""")
    return "\n".join(lines)
