"""Writes an mpi.h that is a peer's own, followed by only those of Skua's declarations that it lacks."""

import re
import subprocess
import sys
from pathlib import Path

# Without MPI-2's C++ classes, and with the functions that MPI-3 removed.
SETTINGS = """#define MPICH_SKIP_MPICXX 1
#define OMPI_SKIP_MPICXX 1
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#define OMPI_WANT_MPI_INTERFACE_WARNING 0
"""
NAME = re.compile(r"\b(?:P?MPI|P?OMPI|ompi|skua)\w*")


def including(header: Path) -> str:
    return f'{SETTINGS}#include "{header}"\n'


def preprocessed(compiler: str, header: Path) -> str:
    """With its macro definitions kept."""
    command = [compiler, "-E", "-dD", "-P", "-x", "c", "-", f"-I{header.parent}"]
    return subprocess.run(
        command, input=including(header), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def declarations(text: str) -> list[str]:
    return re.findall(r"#.*|[^#;{\s](?:[^#;{]|\{[^}]*\})*;", text)


def completed(compiler: str, peer: Path, own: Path) -> str:
    known = set(NAME.findall(preprocessed(compiler, peer)))

    def is_new(declaration: str) -> bool:
        names = declaration.split()[1:2] if declaration.startswith("#") else NAME.findall(declaration)
        if declaration.startswith("extern"):
            names = names[-1:]
        return any(NAME.fullmatch(name) and name not in known for name in names)

    additions = "\n".join(filter(is_new, declarations(preprocessed(compiler, own))))
    return f'#pragma once\n{including(peer)}#include <stdint.h>\nextern "C" {{\n{additions}\n}}\n'


if __name__ == "__main__":
    compiler, peer, own, output = sys.argv[1:]
    Path(output).write_text(completed(compiler, Path(peer), Path(own)))
