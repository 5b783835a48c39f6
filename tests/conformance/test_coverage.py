"""Checks the libraries' exports and the conformance programs' imports against the API table."""

import os
import subprocess
import unittest
from pathlib import Path

from generator.api import PREFIXES, Function, chapters_of, read_functions
from generator.constants import objects, read_constants
from generator.tables import BINDINGS

BUILD = Path(os.environ["TEST_BUILD_DIR"])
LIBRARIES = {
    "standard": "lib/libmpi_abi.so.1",
    "mpich": "lib/skua/mpich/libmpi.so.12",
    "openmpi": "lib/skua/openmpi/libmpi.so.40",
}
PRIVATE_PREFIXES = ("_ZN4skua5shmem", "skua_fortran_")


def symbols(selection: str, *files: Path) -> set[str]:
    command = ["nm", "--dynamic", "--just-symbols", selection, *map(str, files)]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def functions(abi: str) -> list[Function]:
    return read_functions(chapters_of(abi), abi)


class Coverage(unittest.TestCase):
    maxDiff = None

    def test_each_library_exports_exactly_its_table(self) -> None:
        for abi, library in LIBRARIES.items():
            with self.subTest(abi):
                expected = {prefix + function.name for function in functions(abi) for prefix in PREFIXES}
                expected.update((BINDINGS / "abi" / abi / "exports.txt").read_text().split())
                expected.update(objects(read_constants(BINDINGS / "api/constants.table", abi)))
                exported = symbols("--defined-only", BUILD / library)
                for_our_other_libraries = {name for name in exported if name.startswith(PRIVATE_PREFIXES)}
                self.assertEqual(exported - for_our_other_libraries, expected)

    def test_each_function_is_used_by_a_test(self) -> None:
        programs = [path for abi in LIBRARIES for path in (BUILD / "tests/conformance").glob(f"*_{abi}")]
        names = {function.name for abi in LIBRARIES for function in functions(abi) if not function.alias_of}
        self.assertEqual(sorted(names - symbols("--undefined-only", *programs)), [])


if __name__ == "__main__":
    unittest.main()
