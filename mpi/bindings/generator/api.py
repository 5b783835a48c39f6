"""Reads kinds.table and the chapters' tables into a list of C functions."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from .tables import BINDINGS, Line, read_lines, read_with_shorthands

# Every function has its profiling name too.
PREFIXES = ("", "P")
TRAITS = {"anytime", "collective", "fast", "tool"}
PARAMETER = re.compile(
    r"(?P<name>\w+)(?:: (?:(?P<direction>out|inout) )?(?P<kind>\w+)"
    r"(?:\((?P<parts>[\w, ]+)\))?(?:\[(?P<length>[^]]+)\])?)?"
)
ENTRY = re.compile(r"(?P<name>\w+)\((?P<parameters>.*)\)(?: -> (?P<result>\w+\*?))?(?P<traits>[\w =,:]*)")


@dataclass(frozen=True)
class Kind:
    name: str
    # Either is "-" for a parameter that the form lacks.
    c_type: str
    large_c_type: str
    converter: str
    # The parameter that the check needs, such as the communicator for a rank.
    context: str
    # Whether an object of this kind has an error handler.
    handles_errors: bool


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    direction: str
    # The parameters that are converted along with this one, as a buffer's count and datatype are.
    parts: tuple[str, ...]
    # For an array, an expression for its length.
    length: str


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[Parameter]
    # Empty if the function returns an error code.
    result: str
    traits: set[str]
    # Empty if every ABI has the function.
    abis: list[str]
    body: list[Line] = field(default_factory=list)
    large: bool = False
    # For a collective, which coll::Form this function is.
    form: str = ""
    # For a second name, the function that it stands for.
    alias_of: str = ""

    @property
    def plain_name(self) -> str:
        """Without the suffix for large counts."""
        return self.name.removesuffix("_c") if self.large else self.name

    def c_type(self, parameter: Parameter) -> str:
        return parameter.kind.large_c_type if self.large else parameter.kind.c_type

    def declare(self, parameter: Parameter, name: str) -> str:
        base, bracket, bounds = self.c_type(parameter).partition("[")
        if base == "...":
            return base
        if parameter.length:
            const = "const " if parameter.direction == "in" and not bracket else ""
            return f"{const}{base} {name}[]{bracket}{bounds}"
        return f"{base}{'' if parameter.direction == 'in' else '*'} {name}{bracket}{bounds}"

    def prototype(self, prefix: str = "", parameter_prefix: str = "") -> str:
        present = [parameter for parameter in self.parameters if self.c_type(parameter) != "-"]
        declarations = [self.declare(parameter, parameter_prefix + parameter.name) for parameter in present]
        return f"{self.result or 'int'} {prefix}{self.name}({', '.join(declarations) or 'void'})"


def read_kinds() -> dict[str, Kind]:
    kinds = {}
    for line in read_lines(BINDINGS / "api/kinds.table"):
        cells = re.split(r"\s{2,}", line.text)
        if len(cells) not in (3, 4):
            raise line.error("expected a name, a C type, a converter and perhaps a note, two spaces apart")
        name, c_types, converter, note = [*cells, ""][:4]
        c_type, _, large = c_types.partition(" | ")
        context = note.removeprefix("needs ") if note.startswith("needs ") else ""
        kinds[name] = Kind(name, c_type, large or c_type, converter, context, note == "handles errors")
    return kinds


def parse_parameters(text: str, kinds: dict[str, Kind], line: Line) -> list[Parameter]:
    parameters = []
    for item in filter(None, re.split(r", (?![^(]*\))", text)):
        if not (match := PARAMETER.fullmatch(item)):
            raise line.error(f'"{item}" is not of the form "name: direction kind(parts)[length]"')
        if (kind := match["kind"] or match["name"]) not in kinds:
            raise line.error(f'kinds.table has no kind "{kind}"')
        parts = tuple(re.findall(r"\w+", match["parts"] or ""))
        parameters.append(
            Parameter(match["name"], kinds[kind], match["direction"] or "in", parts, match["length"] or "")
        )
    return parameters


def parse_entry(line: Line, kinds: dict[str, Kind]) -> list[Function]:
    """The functions of one entry. They share one list for their body."""
    if not (match := ENTRY.fullmatch(line.text)):
        raise line.error('expected "MPI_Name(parameters) traits" or "$name = parameters"')
    words = set(match["traits"].split())
    only = {word for word in words if word.startswith("abi=")}
    aliases = {word for word in words if ":" in word}
    if unknown := words - only - aliases - TRAITS:
        raise line.error(
            f"{min(unknown)} is not a trait; there are abi=ABI, ABI:NAME, {', '.join(sorted(TRAITS))}"
        )
    abis = [abi for word in only for abi in word.removeprefix("abi=").split(",")]
    parameters = parse_parameters(match["parameters"], kinds, line)
    function = Function(match["name"], parameters, match["result"] or "", words & TRAITS, abis)
    forms = [function]
    if "collective" in words:
        info, request = parse_parameters("info: hints, request: out request", kinds, line)
        prefix, stem = function.name.split("_", 1)
        slow = replace(function, traits=function.traits - {"fast"})
        forms = [
            replace(function, form="blocking"),
            replace(
                slow, name=f"{prefix}_I{stem.lower()}", parameters=[*parameters, request], form="nonblocking"
            ),
            replace(
                slow, name=f"{function.name}_init", parameters=[*parameters, info, request], form="persistent"
            ),
        ]
    second_names = [
        replace(function, name=name, abis=where.split(","), alias_of=function.name)
        for where, name in (alias.split(":") for alias in sorted(aliases))
    ]
    if "collective" in words and function.name.startswith("MPI_"):
        # Open MPI 4 had the persistent forms as extensions.
        name = forms[-1].name
        second_names.append(replace(forms[-1], name=f"MPIX{name[3:]}", abis=["openmpi"], alias_of=name))
    if any(parameter.kind.c_type != parameter.kind.large_c_type for parameter in parameters):
        forms += [replace(form, name=f"{form.name}_c", large=True) for form in forms]
    return forms + second_names


def read_chapter(path: Path, kinds: dict[str, Kind], abi: str) -> list[Function]:
    functions: list[Function] = []
    for line in read_with_shorthands(path):
        if line.text[0].isspace():
            if not functions:
                raise line.error("an indented line must follow a function")
            functions[-1].body.append(line)
        else:
            functions += parse_entry(line, kinds)
    return [function for function in functions if not function.abis or abi in function.abis]


def chapters_of(abi: str) -> list[Path]:
    tables = sorted([*BINDINGS.glob("api/*.table"), *BINDINGS.glob(f"abi/{abi}/*.table")])
    return [table for table in tables if table.stem not in ("kinds", "constants")]


def read_functions(chapters: list[Path], abi: str) -> list[Function]:
    kinds = read_kinds()
    return [function for table in chapters for function in read_chapter(table, kinds, abi)]
