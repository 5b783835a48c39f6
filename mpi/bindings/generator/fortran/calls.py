"""Gives each function of the API its Fortran arguments, by the rows of arguments.table."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..api import Function, Parameter
from ..tables import read_lines

NUMBERS = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
}
# The conversions between the languages, and the extensions that their own MPI has only in C.
ONLY_IN_C = re.compile(
    r".*_(toint|fromint|c2f|f2c|c2f08|f082c|f2f08|f082f)|MPIX_(.*_x|Async_.*|Grequest_.*|Type_iov.*)|OMPI_.*"
)
# In C that name belongs to a function of the C library.
KEYWORDS = {"indx": "index"}


@dataclass(frozen=True)
class Rule:
    patterns: list[str]
    declaration: str
    expression: str


@dataclass(frozen=True)
class Argument:
    parameter: Parameter
    # Its Fortran type and attributes. Empty if only C has the argument.
    declaration: str
    # What the C function is passed. Empty if nothing is.
    expression: str
    # For a choice buffer, the member of Sections that deals with an array section.
    section: str

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def keyword(self) -> str:
        return KEYWORDS.get(self.name, self.name)


@dataclass(frozen=True)
class Call:
    function: Function
    arguments: list[Argument]

    @property
    def name(self) -> str:
        return self.function.plain_name

    @property
    def passed(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.declaration]

    @property
    def has_buffer(self) -> bool:
        return any(argument.section for argument in self.arguments)

    @property
    def keeps_buffer(self) -> bool:
        """Whether it goes on using a buffer after it returns, so that the compiler must pass no copy."""
        names = {argument.name for argument in self.arguments}
        goes_on = bool(names & {"request", "target_rank"}) or self.name.endswith(("_begin", "_enqueue"))
        return self.has_buffer and goes_on

    @property
    def has_ierror(self) -> bool:
        return not self.function.result and self.name != "MPI_Pcontrol"

    @property
    def gives_base_address(self) -> bool:
        """Then there is a second procedure, which gives it as a C_PTR."""
        return any(argument.name == "baseptr" for argument in self.arguments)


class Translator:
    def __init__(self, table: Path, handle_types: list[str]) -> None:
        self.table = table
        self.handle_types = handle_types
        self.rules = []
        for line in read_lines(table):
            cells = re.split(r"\s{2,}", line.text)
            if len(cells) != 3:
                raise line.error("expected patterns, a Fortran type and a C argument, two spaces apart")
            self.rules.append(Rule(cells[0].split(), *("" if cell == "-" else cell for cell in cells[1:])))

    def calls(self, functions: list[Function], f08: bool) -> list[Call]:
        return [
            Call(
                function,
                [self.argument(function, p, f08) for p in function.parameters if present(function, p)],
            )
            for function in functions
            if not ONLY_IN_C.fullmatch(function.name) and (f08 or not function.large)
        ]

    def argument(self, function: Function, parameter: Parameter, f08: bool) -> Argument:
        c_declaration = function.declare(parameter, "")
        c_type = re.split(r"[ *[]", c_declaration.removeprefix("const "))[0]
        shape = "()" if "[" in c_declaration else "&" if "*" in c_declaration else ""
        direction = "in" if c_declaration.startswith("const ") or not shape else parameter.direction
        if shape and direction == "in" and not c_declaration.startswith("const "):
            direction = "unknown"
        category = "HANDLE" if c_type in self.handle_types else "NUMBER" if c_type in NUMBERS else c_type
        rule = self.rule_for(function, parameter, f"{category}{shape}", direction, f08)

        handle = f"type({c_type})" if f08 else "integer"
        procedure = f"procedure({c_type})" if f08 else "external"
        declaration = rule.declaration.replace("HANDLE", handle).replace("PROCEDURE", procedure)
        declaration = expand_kinds(declaration.replace("NUMBER", NUMBERS.get(c_type, "")))
        section = ""
        if match := re.fullmatch(r"buffer\((\w+)\)", declaration):
            # Without TARGET, the compiler assumes that the call keeps no address.
            declaration, section = "type(*), dimension(..), asynchronous, target", match[1]
        if declaration and "intent" not in declaration:
            if direction == "in":
                declaration += ", intent(in)"
            elif f08 and shape == "&" and direction in ("out", "inout"):
                declaration += f", intent({direction})"
        expression = re.sub(r"\bTYPE\b", c_type, rule.expression).replace("$", parameter.name)
        return Argument(
            parameter, declaration, expression.replace("LENGTH", length(function, parameter)), section
        )

    def rule_for(
        self, function: Function, parameter: Parameter, form: str, direction: str, f08: bool
    ) -> Rule:
        name = function.plain_name
        kind = parameter.kind.name
        keys = [f"{name}.{parameter.name}", kind, form, f"{form}:{direction}"]
        keys += [] if form[-1] in "&)" else [f"{kind}:value"]
        for rule in self.rules:
            for pattern in rule.patterns:
                if pattern.startswith("f08:") and not f08:
                    continue
                if any(fnmatchcase(key, pattern.removeprefix("f08:")) for key in keys):
                    return rule
        raise SystemExit(f"{self.table}: no row fits {keys[0]}, of the kind {kind} and the form {form}")


def present(function: Function, parameter: Parameter) -> bool:
    return function.c_type(parameter) != "-"


def expand_kinds(declaration: str) -> str:
    return re.sub(r"\bADDRESS\b", NUMBERS["MPI_Aint"], declaration)


def length(function: Function, array: Parameter) -> str:
    if any(parameter.name == array.length for parameter in function.parameters):
        return f"*{array.length}"
    return array.length if array.length.isupper() else f"shape_of(comm).{array.length}"
