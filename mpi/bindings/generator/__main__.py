import argparse
from pathlib import Path

from . import constants
from .api import PREFIXES, Function, read_chapter, read_kinds
from .entry_points import chapter_source
from .tables import BINDINGS, write_if_changed


def public_header(abi: str, sections: list[constants.Section], chapters: dict[Path, list[Function]]) -> str:
    prototypes = [
        "\n".join(f"{function.prototype(prefix)};" for function in functions)
        for prefix in PREFIXES
        for functions in chapters.values()
    ]
    return (
        (BINDINGS / "abi" / abi / "mpi.h.in")
        .read_text()
        .replace("@CONSTANTS@", "\n\n".join(map(constants.declare, sections)))
        .replace("@CALLBACKS@", (BINDINGS / "api/callbacks.h.in").read_text().rstrip())
        .replace("@FUNCTIONS@", "\n\n".join(prototypes))
    )


def export_list(abi: str, sections: list[constants.Section], chapters: dict[Path, list[Function]]) -> str:
    names = [prefix + f.name for functions in chapters.values() for f in functions for prefix in PREFIXES]
    names += constants.objects(sections)
    names += (BINDINGS / "abi" / abi / "exports.txt").read_text().split()
    names.append("skua_fortran_*")
    names.append("_ZN4skua5shmem*")  # what liboshmem calls: shmem/engine.hpp
    return "{\n  global:\n" + "".join(f"    {name};\n" for name in names) + "  local: *;\n};\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate the C bindings of one ABI.")
    parser.add_argument("abi", help="a column of constants.table")
    parser.add_argument("header", type=Path, help="where mpi.h goes")
    parser.add_argument("folder", type=Path, help="where the sources and the export list go")
    parser.add_argument("chapters", type=Path, nargs="+", help="the chapters' tables")
    options = parser.parse_args()

    kinds = read_kinds()
    sections = constants.read_constants(BINDINGS / "api/constants.table", options.abi)
    chapters = {table: read_chapter(table, kinds, options.abi) for table in options.chapters}

    write_if_changed(options.header, public_header(options.abi, sections, chapters))
    # The library's own copy declares no functions, so adding one recompiles its chapter alone.
    write_if_changed(options.folder / "mpi_types.h", public_header(options.abi, sections, {}))
    write_if_changed(options.folder / "constant_lists.h", constants.cpp_lists(sections))
    write_if_changed(options.folder / "exports.map", export_list(options.abi, sections, chapters))
    for table, functions in chapters.items():
        source = options.folder / f"{table.stem}.cpp"
        write_if_changed(source, chapter_source(table, source, functions))


main()
