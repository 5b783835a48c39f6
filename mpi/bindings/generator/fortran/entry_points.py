"""Writes the C++ of a family's Fortran procedures. Each converts its arguments and calls the C function.

MPI_X calls C's MPI_X and PMPI_X calls C's PMPI_X, so profiling libraries in either language see a call once.
"""

from dataclasses import dataclass

from ..api import PREFIXES
from .calls import NUMBERS, Argument, Call
from .families import Family, spell
from .symbols import EXPORTED, aliases

SOURCE = """// Generated from the tables in mpi/bindings.

#include "mpi/bindings/fortran/callbacks.hpp"
#include "mpi/bindings/fortran/sections.hpp"
#include "mpi/bindings/fortran/text.hpp"

#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace skua::fortran {{
extern "C" {{

{definitions}

}}
}}

{aliases}
"""

# What stands in for a call that MPI-3 removed, where the C library lacks it. `@` is the profiling prefix.
SUCCESSORS = {
    "MPI_Address": "@MPI_Get_address",
    "MPI_Errhandler_create": "@MPI_Comm_create_errhandler",
    "MPI_Errhandler_get": "@MPI_Comm_get_errhandler",
    "MPI_Errhandler_set": "@MPI_Comm_set_errhandler",
    "MPI_Type_extent": "get_bound<Bound::extent, @MPI_Type_get_extent>",
    "MPI_Type_hindexed": "@MPI_Type_create_hindexed",
    "MPI_Type_hvector": "@MPI_Type_create_hvector",
    "MPI_Type_lb": "get_bound<Bound::lower, @MPI_Type_get_extent>",
    "MPI_Type_struct": "@MPI_Type_create_struct",
    "MPI_Type_ub": "get_bound<Bound::upper, @MPI_Type_get_extent>",
}
OWNERS = {"MPI_Comm": "communicator", "MPI_Win": "window", "MPI_File": "file"}


@dataclass(frozen=True)
class Signature:
    result: str
    # Each is a type and a name.
    parameters: list[tuple[str, str]]

    def head(self, name: str, *more: str) -> str:
        """Further parameters come last, so that a caller can leave the others in their registers."""
        return f"{self.result} {name}({', '.join([*map(' '.join, self.parameters), *more])})"

    def invocation(self, name: str, *more: str, buffer: str = "{}") -> str:
        """Passes the parameters on. `buffer` is a format for those that are descriptors."""
        passed = [buffer.format(name) if "Descriptor" in c_type else name for c_type, name in self.parameters]
        return f"{name}({', '.join([*passed, *more])})"


def pointer_type(argument: Argument) -> str:
    fortran_type = argument.declaration.split(", ")[0]
    if fortran_type.startswith("character"):
        return "char*"
    if fortran_type == "type(c_ptr)":
        return "void**"
    if argument.section or fortran_type.startswith(("procedure", "external")):
        return "void*"
    return next((f"{c_type}*" for c_type, number in NUMBERS.items() if number == fortran_type), "int*")


def signature(call: Call, buffer_type: str = "void*") -> Signature:
    parameters = [(buffer_type if a.section else pointer_type(a), a.name) for a in call.passed]
    lengths = [("std::size_t", f"{name}_length") for c_type, name in parameters if c_type == "char*"]
    ierror = [("int*", "ierror")] if call.has_ierror else []
    return Signature(call.function.result or "void", parameters + ierror + lengths)


def inlining(call: Call) -> str:
    """What starts the definition of an entry point."""
    # MPI_Waitall is flattened further in, and so lacks the trait.
    is_fast = "fast" in call.function.traits or call.name == "MPI_Waitall"
    return "[[gnu::flatten]] " if is_fast and not call.function.large else ""


def plain_procedures(call: Call, stem: str, target: str) -> list[str]:
    """`stem` and `Pstem`, which take buffers by address."""
    plain = signature(call)
    invocation = f"call({', '.join(a.expression for a in call.arguments if a.expression)})"
    statement = f"give(ierror, {invocation})" if call.has_ierror else invocation
    head = plain.head(f"convert_{stem}", f"decltype(&{target.replace('@', 'P')}) call")
    definitions = [f"static {head} {{\n  {'return ' if call.function.result else ''}{statement};\n}}"]
    for prefix in PREFIXES:
        forward = plain.invocation(f"convert_{stem}", target.replace("@", prefix))
        definitions.append(f"{inlining(call)}{plain.head(f'skua_{prefix}{stem}')} {{ return {forward}; }}")
    return definitions


def section_address(call: Call, buffer: Argument) -> str:
    arguments = [buffer.name]
    if buffer.section == "typed":
        arguments += buffer.parameter.parts[:2]
        arguments += ["*partitions"] if any(a.name == "partitions" for a in call.passed) else []
    elif buffer.section == "copied":
        written = "write_in_background" if is_pending_collective(call) else "write"
        arguments.append(f"SectionUse::{'read' if 'intent(in)' in buffer.declaration else written}")
    return f"sections.{buffer.section}({', '.join(arguments)})"


def is_pending_collective(call: Call) -> bool:
    return call.function.form in ("nonblocking", "persistent")


def section_converter(call: Call, name: str, plain: str) -> str:
    """Takes buffers as descriptors, and calls a procedure like `plain`."""
    owners = [
        f"Call::Owner::{OWNERS[a.parameter.kind.c_type]}, {a.name}"
        for a in call.passed
        if a.parameter.kind.c_type in OWNERS and a.parameter.direction == "in"
    ]
    addresses = {a.name: section_address(call, a) for a in call.passed if a.section}
    renamed = {buffer: f"{buffer}_address" for buffer in addresses} | {"ierror": "&sections.code"}
    passed = [renamed.get(name, name) for _, name in signature(call).parameters]
    statements = [
        f'Sections sections("{call.function.name}", {[*owners, "Call::Owner::none, nullptr"][0]})',
        *(f"void* {renamed[buffer]} = {address}" for buffer, address in addresses.items()),
        f"if (sections.code == MPI_SUCCESS) call({', '.join(passed)})",
        f"sections.finish({'request' if is_pending_collective(call) else 'nullptr'}, ierror)",
    ]
    head = signature(call, "const Descriptor*").head(name, f"decltype(&{plain}) call")
    return f"static {head} {{\n" + "".join(f"  {statement};\n" for statement in statements) + "}"


def section_procedure(call: Call, name: str, converter: str, plain: str) -> str:
    """Goes straight to `plain` unless a buffer may have gaps."""
    own = signature(call, "const Descriptor*")
    is_usual = " && ".join(f"is_scalar_or_dense_vector({a.name})" for a in call.passed if a.section)
    return (
        f"{own.head(name)} {{\n"
        f"  if ({is_usual}) [[likely]] return {own.invocation(plain, buffer='{}->address')};\n"
        f"  {own.invocation(converter, plain)};\n"
        "}"
    )


class Library:
    def __init__(self, family: Family, absent_in_c: set[str]) -> None:
        self.family = family
        self.absent_in_c = absent_in_c
        self.definitions: list[str] = []
        self.converters: set[str] = set()
        # The exported names, each with its function.
        self.names: dict[str, str] = {}

    def source(self) -> str:
        return SOURCE.format(definitions="\n".join(self.definitions), aliases=aliases(self.names))

    def add_plain(self, call: Call) -> None:
        target = SUCCESSORS[call.name] if call.name in self.absent_in_c else f"@{call.name}"
        self.definitions += plain_procedures(call, call.name, target)
        for prefix in PREFIXES:
            for suffix in ("", "_cptr") if call.gives_base_address else ("",):
                names = spell(self.family.plain_names, prefix + call.name + suffix)
                self.names |= dict.fromkeys(names, f"skua_{prefix}{call.name}")

    def add_f08(self, call: Call, plain: Call | None) -> None:
        stem = call.function.name
        if plain is None or [a.expression for a in call.arguments] != [a.expression for a in plain.arguments]:
            stem += "_f08"
            self.definitions += plain_procedures(call, stem, f"@{call.function.name}")
        functions = {prefix: f"skua_{prefix}{stem}" for prefix in PREFIXES}
        if call.has_buffer and self.family.has_sections:
            functions = self.add_sections(call, "_f08ts", functions)
        formats = self.family.large_f08_names if call.function.large else self.family.f08_names
        profiling = "P" + call.name.replace("_", f"{self.family.f08_profiling_letter}_", 1)
        for prefix, name in zip(PREFIXES, (call.name, profiling), strict=True):
            self.names |= dict.fromkeys(spell(formats, name, call.has_buffer), functions[prefix])

    def add_module_call(self, call: Call) -> None:
        """For our mpi module. It goes by way of the name in mpif.h, which profiling libraries replace."""
        targets = {prefix: f"{prefix}{call.name}_".lower() for prefix in PREFIXES}
        self.definitions += [f"{EXPORTED} {signature(call).head(target)};" for target in targets.values()]
        for prefix, function in self.add_sections(call, "_fts", targets).items():
            self.names[f"{targets[prefix]}fts_"] = function

    def add_interoperable(self, call: Call, suffix: str) -> None:
        """What our modules bind to. It goes by way of the standard's name, for profiling libraries."""
        native = signature(call, "const Descriptor*")
        for name in (f"{prefix}{call.function.name}{suffix}" for prefix in PREFIXES):
            head = signature(call, "const InteroperableDescriptor*").head(f"{name}_cfi")
            forward = native.invocation(f"{name.lower()}_", buffer="NativeDescriptor({})")
            self.definitions += [
                f"{EXPORTED} {native.head(f'{name.lower()}_')};",
                f"{inlining(call)}{EXPORTED} {head} {{ {forward}; }}",
            ]

    def add_sections(self, call: Call, suffix: str, targets: dict[str, str]) -> dict[str, str]:
        name = call.function.name
        converter = f"convert_sections_{name}"
        if converter not in self.converters:
            self.converters.add(converter)
            self.definitions.append(section_converter(call, converter, targets[""]))
        functions = {prefix: f"skua_{prefix}{name}{suffix}" for prefix in PREFIXES}
        self.definitions += [section_procedure(call, functions[p], converter, targets[p]) for p in PREFIXES]
        return functions
