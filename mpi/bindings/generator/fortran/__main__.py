import argparse
from pathlib import Path

from ..api import read_functions
from ..constants import read_constants
from ..tables import BINDINGS, write_if_changed
from .calls import Call, Translator
from .entry_points import SUCCESSORS, Library
from .families import FAMILIES
from .modules import Modules, peer_types
from .symbols import handle_variables, procedure_names
from .values import Values

FORTRAN = BINDINGS / "fortran"


def entry_points(library: Library, plain: list[Call], f08: list[Call], has_own_modules: bool) -> str:
    for call in plain:
        library.add_plain(call)
    by_name = {call.name: call for call in plain}
    for call in f08:
        if library.family.has_sections or not call.function.large:
            library.add_f08(call, by_name.get(call.function.name))
    if has_own_modules:
        for call in (call for call in plain if call.has_buffer):
            library.add_module_call(call)
        for calls, suffix in ((plain, "_fts"), (f08, "_f08ts")):
            for call in (call for call in calls if call.keeps_buffer):
                library.add_interoperable(call, suffix)
    return library.source()


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate the Fortran bindings of one family.")
    parser.add_argument("abi", choices=FAMILIES)
    parser.add_argument("folder", type=Path, help="where the sources go")
    parser.add_argument("chapters", type=Path, nargs="+", help="the chapters' tables")
    parser.add_argument("--header", help="where mpif.h goes; the modules are made along with it")
    options = parser.parse_args()

    family = FAMILIES[options.abi]
    values = Values(read_constants(BINDINGS / "api/constants.table", options.abi))
    translator = Translator(FORTRAN / "arguments.table", list(values.handles))
    functions = read_functions(options.chapters, options.abi)
    # Fortran programs still make the calls that MPI-3 removed, so every family has them.
    absent_in_c = SUCCESSORS.keys() - {function.name for function in functions}
    removed = [f for f in read_functions(options.chapters, "mpich") if f.name in absent_in_c]
    plain = translator.calls(functions, f08=False)
    f08 = translator.calls(functions, f08=True)

    library = Library(family, absent_in_c)
    library.definitions += handle_variables(family, values.all_handles())
    with_removed = plain + translator.calls(removed, f08=False)
    sources = {
        "entry_points.cpp": entry_points(library, with_removed, f08, bool(options.header)),
        "procedure_names.h": procedure_names(FORTRAN / "symbols.table", options.abi, family),
        "types.f90": peer_types(family.type_modules, values),
    }
    if options.header:
        modules = Modules(FORTRAN / "modules", values)
        write_if_changed(Path(options.header), modules.header(plain))
        sources |= {
            "types.f90": modules.types(),
            "mpi.f90": modules.mpi(plain),
            "mpi_f08.f90": modules.mpi_f08(f08),
        }
    for name, text in sources.items():
        write_if_changed(options.folder / name, text)


main()
