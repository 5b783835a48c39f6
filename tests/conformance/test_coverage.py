"""Checks the libraries' exports and the conformance programs' imports against the API table."""

import os
import subprocess
import unittest
from pathlib import Path

from generator.api import read_chapter, read_kinds

BUILD = Path(os.environ["TEST_BUILD_DIR"])
LIBRARIES = {"standard": "lib/libmpi_abi.so.1", "mpich": "lib/skua/mpich/libmpi.so.12"}
BINDINGS = Path(__file__).resolve().parents[2] / "mpi/bindings"


def symbols(selection: str, *files: Path) -> set[str]:
    command = ["nm", "--dynamic", "--just-symbols", selection, *map(str, files)]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def functions(abi: str) -> set[str]:
    kinds = read_kinds(BINDINGS / "api/kinds.table")
    tables = [table for table in BINDINGS.glob("api/*.table") if table.stem not in ("kinds", "constants")]
    return {function.name for table in tables for function in read_chapter(table, kinds, abi)}


class Coverage(unittest.TestCase):
    maxDiff = None

    def test_each_library_exports_exactly_its_table(self) -> None:
        for abi, library in LIBRARIES.items():
            with self.subTest(abi):
                expected = {prefix + name for name in functions(abi) for prefix in ("", "P")}
                expected.update((BINDINGS / "abi" / abi / "exports.txt").read_text().split())
                self.assertEqual(symbols("--defined-only", BUILD / library), expected)

    def test_each_function_is_used_by_a_test(self) -> None:
        for abi in LIBRARIES:
            with self.subTest(abi):
                programs = (BUILD / "tests/conformance").glob(f"*_{abi}")
                self.assertEqual(sorted(functions(abi) - symbols("--undefined-only", *programs)), [])


if __name__ == "__main__":
    unittest.main()
