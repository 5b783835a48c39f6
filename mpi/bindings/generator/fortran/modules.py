"""Writes mpif.h and the source of the mpi and mpi_f08 modules."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ..api import PREFIXES
from ..tables import read_with_shorthands
from .calls import NUMBERS, Call, expand_kinds
from .values import Values

RESULTS = NUMBERS | {"double": "real(8)"}
# MPI-2 deprecated these, so mpi_f08 lacks them.
NOT_IN_F08 = re.compile(r"MPI_(Attr|Keyval)_.*")
SIZED_TYPES = {f"int{bytes * 8}": f"integer({bytes})" for bytes in (1, 2, 4, 8)} | {
    f"{name}{bytes * 8}": f"{name}({bytes})" for name in ("real", "complex") for bytes in (4, 8)
}


@dataclass(frozen=True)
class Procedure:
    name: str
    # Each argument's declaration, by its keyword.
    arguments: dict[str, str]
    result: str = ""
    is_interoperable: bool = False

    def interface(self, prefix: str = "", suffix: str = "") -> str:
        name = prefix + self.name + suffix
        keywords = ", &\n        ".join(self.arguments)
        form = "function" if self.result else "subroutine"
        declarations = self.arguments | ({name: self.result} if self.result else {})
        binding = f' bind(C, name="{name}_cfi")' if self.is_interoperable else ""
        lines = [f"{form} {name}({keywords}){binding}", "  import"]
        lines += [f"  {declaration} :: {keyword}" for keyword, declaration in declarations.items()]
        return "\n".join(f"    {line}" for line in [*lines, f"end {form}"])

    def with_optional_ierror(self) -> "Procedure":
        ierror = {"ierror": "integer, optional, intent(out)"} if "ierror" in self.arguments else {}
        return replace(self, arguments=self.arguments | ierror)

    def data_types(self) -> list[str]:
        """What can tell the procedures of a generic name apart. The three wide kinds are one."""
        return [
            re.sub(r"MPI_\w+_KIND|procedure.*", "", declaration) for declaration in self.arguments.values()
        ]


def procedure_of(call: Call) -> Procedure:
    arguments = {argument.keyword: argument.declaration for argument in call.passed}
    ierror = {"ierror": "integer"} if call.has_ierror else {}
    return Procedure(
        call.function.name, arguments | ierror, RESULTS.get(call.function.result, ""), call.keeps_buffer
    )


def read_procedures(path: Path) -> dict[str, list[Procedure]]:
    sections: dict[str, list[Procedure]] = {}
    for line in read_with_shorthands(path):
        if line.text.startswith("["):
            procedures = sections[line.text.strip("[]")] = []
            continue
        name, arguments = expand_kinds(line.text).split(maxsplit=1)
        pairs = (argument.split(" :: ") for argument in arguments.split("; "))
        procedures.append(Procedure(name, {keyword: declaration for declaration, keyword in pairs}))
    return sections


def block(interfaces: list[str], generic: str = "") -> str:
    return "\n".join([f"  interface {generic}".rstrip(), *interfaces, "  end interface"])


def handle_types(values: Values) -> str:
    return "\n".join(
        f"  type, bind(C) :: {name}\n    integer(4) :: MPI_VAL\n  end type" for name in values.handles
    )


def status_type(values: Values) -> str:
    places = {values.numbers[name]: name for name in ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")}
    fields = [
        f"    integer(4) :: {places[place]}"
        if place in places
        else f"    integer(4), private :: internal{place}"
        for place in range(1, values.numbers["MPI_STATUS_SIZE"] + 1)
    ]
    return "\n".join(["  type, bind(C) :: MPI_Status", *fields, "  end type"])


def peer_types(modules: list[str], values: Values) -> str:
    """A program that puts a handle in a polymorphic variable imports its type's description."""
    types = f"{handle_types(values)}\n{status_type(values)}"
    return "".join(f"module {module}\n{types}\nend module\n" for module in modules)


def operators(values: Values) -> str:
    interfaces, functions = [], []
    for word, operator in (("equal", "=="), ("unequal", "/=")):
        for handle in values.handles:
            name = f"{word}_{handle}"
            interfaces += [
                block([f"    module procedure {name}"], f"operator({operator})"),
                f"  private :: {name}",
            ]
            functions += [
                f"  elemental logical function {name}(left, right)",
                f"    type({handle}), intent(in) :: left, right",
                f"    {name} = left%MPI_VAL {operator} right%MPI_VAL",
                "  end function",
            ]
    return "\n".join([*interfaces, "contains", *functions])


def integers(numbers: dict[str, int]) -> str:
    return "\n".join(f"      integer, parameter :: {name} = {value}" for name, value in numbers.items())


def sizeof_interfaces() -> str:
    """One for each type and rank, since mpif.h must also be Fortran 95."""
    lines = []
    for name, fortran_type in SIZED_TYPES.items():
        for rank in range(8):
            specific = f"MPI_Sizeof_{name}_{f'r{rank}' if rank else 'scalar'}"
            shape = f"({'1, ' * (rank - 1)}*)" if rank else ""
            lines += [f"subroutine {specific}(x, size, ierror)", f"  {fortran_type} x{shape}"]
            lines += ["  integer size, ierror", "end subroutine"]
    return "\n".join(f"        {line}" for line in lines)


class Modules:
    def __init__(self, templates: Path, values: Values) -> None:
        self.templates = templates
        self.values = values
        self.procedures = read_procedures(templates / "procedures.table")
        self.parts = {
            "CONSTANTS": f"{integers(values.numbers)}\n"
            "      integer(MPI_OFFSET_KIND) MPI_DISPLACEMENT_CURRENT\n"
            f"      parameter (MPI_DISPLACEMENT_CURRENT = {values.current_displacement})",
            "HANDLES": integers(values.all_handles()),
            "COMMON": (templates / "common.h.in").read_text().rstrip(),
        }

    def fill(self, template: str, **parts: str) -> str:
        text = (self.templates / template).read_text()
        return re.sub(r"@(\w+)@", lambda match: (self.parts | parts)[match[1]], text)

    def header(self, calls: list[Call]) -> str:
        functions = [
            f"      {RESULTS[call.function.result]}, external :: {prefix}{call.name}"
            for call in calls
            for prefix in PREFIXES
            if call.function.result
        ]
        return self.fill("mpif.h.in", FUNCTIONS="\n".join(functions), SIZEOF=sizeof_interfaces())

    def types(self) -> str:
        types = f"{handle_types(self.values)}\n{status_type(self.values)}"
        return self.fill("types.f90.in", TYPES=types, OPERATORS=operators(self.values))

    def mpi(self, calls: list[Call]) -> str:
        buffer_calls, renames, blocks = [], [], []
        for prefix in PREFIXES:
            others = [procedure.interface(prefix) for procedure in self.procedures["calls"]]
            for call in calls:
                procedure, name = procedure_of(call), prefix + call.name
                if call.has_buffer:
                    buffer_calls.append(procedure.interface(prefix, "_fts"))
                    renames.append(f"    {name} => {name}_fts")
                elif call.gives_base_address:
                    with_pointer = replace(
                        procedure, arguments=procedure.arguments | {"baseptr": "type(c_ptr)"}
                    )
                    blocks.append(
                        block([procedure.interface(prefix), with_pointer.interface(prefix, "_cptr")], name)
                    )
                else:
                    others.append(procedure.interface(prefix))
            blocks.append(block(others))
        return self.fill(
            "mpi.f90.in",
            BUFFER_CALLS=block(buffer_calls),
            RENAMES=", &\n".join(renames),
            CALLS="\n".join(blocks),
        )

    def mpi_f08(self, calls: list[Call]) -> str:
        generics: dict[str, list[tuple[Procedure, str]]] = defaultdict(list)
        for procedure in self.procedures["calls"]:
            generics[procedure.name].append((procedure, "_f08"))
        for call in (call for call in calls if not NOT_IN_F08.fullmatch(call.name)):
            procedure, name = procedure_of(call), call.name
            if any(other.data_types() == procedure.data_types() for other, _ in generics[name]):
                # A generic name cannot have both. The large form has its own if its callback differs.
                if not any("procedure" in declaration for declaration in procedure.arguments.values()):
                    continue
                name = procedure.name
            generics[name].append((procedure, "_f08ts" if call.has_buffer else "_f08"))
        blocks = [
            block(
                [p.with_optional_ierror().interface(prefix, suffix) for p, suffix in specifics], prefix + name
            )
            for prefix in PREFIXES
            for name, specifics in generics.items()
        ]
        handles = [
            f"  type({handle}), parameter :: {name} = {handle}({value})"
            for handle, constants in self.values.handles.items()
            for name, value in constants.items()
        ]
        callbacks = "\n".join(procedure.interface() for procedure in self.procedures["callbacks"])
        return self.fill(
            "mpi_f08.f90.in", HANDLES="\n".join(handles), CALLBACKS=callbacks, CALLS="\n".join(blocks)
        )
