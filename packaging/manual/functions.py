"""A page for each function of the standard ABI."""

import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from generator.api import Function, Parameter, chapters_of, read_functions
from generator.constants import read_constants
from generator.fortran.calls import Translator
from generator.fortran.modules import NOT_IN_F08, Procedure, procedure_of
from generator.fortran.values import Values
from generator.tables import BINDINGS, read_lines

from .roff import Page, page_of, pairs

TEXT = Path(__file__).with_name("text")
UNDESCRIBED = "not described yet"
WIDTH = 66
NOUNS = {
    "Comm": "communicator",
    "Type": "datatype",
    "Win": "window",
    "Op": "reduction operation",
    "Errhandler": "error handler",
    "Info": "info object",
    "cvar": "control variable",
    "pvar": "performance variable",
}
FORM_NOTES = {
    "nonblocking": "This form returns at once. The buffers and arrays belong to the library until a wait or "
    "a test completes the request. It matches only the nonblocking form on other ranks.",
    "persistent": "This form only prepares the operation. Each `MPI_Start` runs it once on what the buffers "
    "hold then, a wait or a test completes that run, and `MPI_Request_free` releases the request.",
}
COLLECTIVE = "Every rank of the communicator must make this call, and make its collective calls in one order."
LARGE = "The `_c` form takes counts beyond the range of `int`."
ANYTIME = "It may be called before `MPI_Init` and after `MPI_Finalize`."
RETURNS_CODE = (
    "`MPI_SUCCESS`, or an error class, for which `MPI_Error_string` gives the cause. A failure first goes "
    "to an error handler: that of the communicator, window, file or session concerned, or else that of "
    "`MPI_COMM_SELF`. The default handler ends the job, except for files."
)
RETURNS_TOOL_CODE = "`MPI_SUCCESS`, or an `MPI_T_ERR_` code. No error handler is called."


@dataclass
class Group:
    topic: str
    summaries: dict[str, str] = field(default_factory=dict)
    text: str = ""


def read_groups() -> dict[str, Group]:
    """By the name of each function that they describe."""
    groups: dict[str, Group] = {}
    for path in sorted(TEXT.glob("*.txt")):
        group = Group("")
        for line in read_lines(path):
            if line.text.startswith("["):
                group = Group(line.text.strip("[]"))
            elif line.text.startswith(" "):
                group.text += line.text.strip() + "\n"
            elif match := re.fullmatch(r"(\w+)(?:\{([\w,]+)\}(\w*))?: (.+)", line.text):
                group = Group(group.topic) if group.text else group
                for word in (match[2] or "").split(","):
                    name = match[1] + word + (match[3] or "")
                    summary = match[4].replace("$", NOUNS.get(word, word.lower()))
                    group.summaries[name] = re.sub(r"\ba (?=info|err|event)", "an ", summary)
                    groups[name] = group
            else:
                raise line.error('expected "[topic]", "MPI_Name: summary" or an indented line')
    return groups


def wrap(text: str, indent: str = "", continuation: str = "") -> str:
    """Breaks only after commas."""
    glued = re.sub(r"(?<!,) ", "\0", " ".join(text.split()))
    lines = textwrap.wrap(
        glued, WIDTH, initial_indent=indent, subsequent_indent=indent + "    ", break_long_words=False
    )
    return f"{continuation}\n".join(lines).replace("\0", " ")


def fortran_synopsis(procedure: Procedure, name: str) -> str:
    start = f"{procedure.result} function" if procedure.result else "subroutine"
    keywords = defaultdict(list)
    for keyword, declaration in procedure.arguments.items():
        keywords[declaration].append(keyword)
    lines = [wrap(f"{start} {name}({', '.join(procedure.arguments)})", "", " &")]
    lines += [
        wrap(f"{declaration} :: {', '.join(names)}", "  ", " &") for declaration, names in keywords.items()
    ]
    return "\n".join(lines)


def fenced(*parts: str) -> str:
    return "```\n" + "\n\n".join(parts) + "\n```"


class Manual:
    def __init__(self) -> None:
        self.groups = read_groups()
        rows = (re.split(r"\s{2,}", line.text, maxsplit=1) for line in read_lines(TEXT / "arguments.table"))
        self.meanings = [(pattern, meaning) for patterns, meaning in rows for pattern in patterns.split()]
        handles = Values(read_constants(BINDINGS / "api/constants.table", "standard")).handles
        self.translator = Translator(BINDINGS / "fortran/arguments.table", list(handles))
        declarations = (BINDINGS / "api/callbacks.h.in").read_text()
        self.callbacks = {m[1]: m[0] for m in re.finditer(r"typedef \w+ ?\(\*?(\w+)\)[^;]*;", declarations)}

    def meaning(self, name: str, parameter: Parameter) -> str:
        keys = (parameter.name, f"{name.partition('_')[2]}.{parameter.name}", f":{parameter.kind.name}")
        for pattern, meaning in self.meanings:
            if fnmatchcase(keys[2 if pattern[0] == ":" else "." in pattern], pattern):
                return meaning
        return UNDESCRIBED

    def synopses(self, forms: list[Function]) -> list[str]:
        types = (form.c_type(parameter).rstrip("*") for form in forms for parameter in form.parameters)
        callbacks = [self.callbacks[name] for name in dict.fromkeys(types) if name in self.callbacks]
        c = [*(wrap(f"{form.prototype()};") for form in forms), *map(wrap, callbacks)]
        parts = ["### C", fenced("#include <mpi.h>", *c)]
        name = forms[0].name
        if "tool" in forms[0].traits or not (plain := self.translator.calls(forms, f08=False)):
            return parts
        if not NOT_IN_F08.fullmatch(name):
            f08 = [
                procedure_of(call).with_optional_ierror() for call in self.translator.calls(forms, f08=True)
            ]
            # A large form has its own name only if a callback alone sets it apart.
            if f08[1:] and f08[0].data_types() == f08[1].data_types():
                texts = [fortran_synopsis(p, p.name) for p in (f08 if callbacks else f08[:1])]
            else:
                texts = [fortran_synopsis(procedure, name) for procedure in f08]
            parts += ["### Fortran 2008", fenced("use mpi_f08", *texts)]
        legacy = fortran_synopsis(procedure_of(plain[0]), name)
        return [*parts, "### Fortran", fenced("use mpi    ! or: include 'mpif.h'", legacy)]

    def page(self, forms: list[Function], family: list[str]) -> Page:
        """`forms` are a function and its large form, and `family` has its blocking form first."""
        function, base = forms[0], family[0]
        group = self.groups.get(base, Group("", {base: UNDESCRIBED}))
        summary = group.summaries[base]
        form_note = FORM_NOTES.get(function.form, "")
        notes = [COLLECTIVE * bool(function.form), form_note, LARGE * (len(forms) > 1)]
        notes.append(ANYTIME * ("anytime" in function.traits))
        parts = [
            "## Synopsis",
            *self.synopses(forms),
            "## Description",
            f"{summary[0].upper()}{summary[1:]}.",
        ]
        parts += [group.text, " ".join(notes).strip()]
        if arguments := [p for p in function.parameters if p.kind.name != "variadic"]:
            directions = {"in": "", "out": " (out)", "inout": " (in and out)"}
            rows = [(f"`{p.name}`{directions[p.direction]}", self.meaning(base, p)) for p in arguments]
            parts += ["## Arguments", pairs(rows)]
        if not function.result:
            parts += ["## Return value", RETURNS_TOOL_CODE if "tool" in function.traits else RETURNS_CODE]
        others = [
            f"{name}(3)" for name in dict.fromkeys([*family, *group.summaries]) if name != function.name
        ]
        parts += ["## See also", ", ".join([*others, page_of(group.topic) or "mpirun(1)"])]
        title = f"{summary} ({function.form})" if form_note else summary
        return Page([form.name for form in forms], 3, title, "\n\n".join(parts))


def function_pages() -> list[Page]:
    forms: dict[str, list[Function]] = defaultdict(list)
    # The functions of one entry share their body.
    families: dict[int, list[str]] = defaultdict(list)
    for function in read_functions(chapters_of("standard"), "standard"):
        forms[function.plain_name].append(function)
        if not function.large:
            families[id(function.body)].append(function.name)
    manual = Manual()
    return [manual.page(functions, families[id(functions[0].body)]) for functions in forms.values()]
