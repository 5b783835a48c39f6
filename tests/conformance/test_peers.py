"""Checks the MPICH and Open MPI ABIs against the real headers and libraries."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from generator.constants import read_constants
from peer_header import NAME, declarations, including, preprocessed
from test_coverage import BINDINGS, BUILD, LIBRARIES, symbols

CC = os.environ["TEST_CC"]
ABI = os.environ["TEST_ABI"]
PEER = Path(os.environ["TEST_PEER"])
LIBRARY = BUILD / LIBRARIES[ABI]
HEADERS = {"own": BUILD / "include/skua" / ABI / "mpi.h", "peer": PEER / "include/mpi.h"}
CONSTANTS = [c for s in read_constants(BINDINGS / "api/constants.table", ABI) for c in s.constants]

TYPES = "Aint Count Offset Fint Status F08_status Comm Datatype File Request Win Session T_enum"
LAYOUT = [f"sizeof(MPI_{name})" for name in TYPES.split()] + [
    f"offsetof(MPI_Status, MPI_{field})" for field in ("SOURCE", "TAG", "ERROR")
]
# ROMIO's and Open MPI's internals, and Fortran's callbacks, which are in the Fortran libraries.
NOT_FOR_C = re.compile(r"P?MPIO_\w+|OMPI_TEST_\w+|P?MPI_[A-Z_]+(_FN|_FN_NULL|_F90)")


def sizes(library: Path) -> dict[str, str]:
    listing = subprocess.check_output(["nm", "-DS", "--defined-only", library], text=True)
    return {name: size for size, name in re.findall(r"(\w+) [BDR] (\w+)", listing)}


class Peer(unittest.TestCase):
    maxDiff = None
    peer_names = frozenset(NAME.findall(preprocessed(CC, HEADERS["peer"])))

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compile(self, name: str, source: str, *options: str | Path) -> None:
        (self.folder / name).write_text(source)
        subprocess.run([CC, "-w", f"-I{PEER}/include", name, *options], cwd=self.folder, check=True)

    def test_constants_and_layouts(self) -> None:
        """One program has both headers, because some constants are addresses."""
        names = [constant.name for constant in CONSTANTS if constant.name in self.peer_names]
        self.assertGreater(len(names), 300)
        names += LAYOUT
        values = "".join(f"*out++ = (long)({name});" for name in names)
        for side, header in HEADERS.items():
            source = f"{including(header)}#include <stddef.h>\nvoid {side}(long* out) {{{values}}}"
            self.compile(f"{side}.c", source, "-c")
        main = f"""int printf(const char*, ...); void own(long*), peer(long*);
            int main(void) {{ long a[{len(names)}], b[{len(names)}]; own(a); peer(b);
              for (int i = 0; i < {len(names)}; ++i) printf("%ld %ld\\n", a[i], b[i]); }}"""
        self.compile("main.c", main, "own.o", "peer.o", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}")
        lines = subprocess.check_output(self.folder / "a.out", text=True).splitlines()
        pairs = zip(names, map(str.split, lines), strict=True)
        self.assertEqual({name: pair for name, pair in pairs if pair[0] != pair[1]}, {})

    def test_prototypes(self) -> None:
        """The compiler refuses a second declaration that differs, other than by const."""
        shared = [
            text.replace(match[1], f"({match[1]})", 1)
            for text in declarations(preprocessed(CC, HEADERS["own"]))
            if (match := re.match(r"\w+\*? (O?MPIX?_\w+)\(", text)) and match[1] in self.peer_names
        ]
        self.assertGreater(len(shared), 400)
        self.compile("both.c", including(HEADERS["peer"]) + "\n".join(shared), "-Dconst=", "-fsyntax-only")

    def test_every_public_name_is_exported(self) -> None:
        lacking = symbols("--defined-only", PEER / "lib" / LIBRARY.name) - symbols("--defined-only", LIBRARY)
        public = [name for name in lacking if re.match("P?O?MPIX?_", name)]
        self.assertEqual([name for name in public if not NOT_FOR_C.fullmatch(name)], [])

    @unittest.skipUnless(ABI == "openmpi", "only Open MPI's handles are objects")
    def test_sizes_and_fortran_numbers_of_objects(self) -> None:
        own, peer = sizes(LIBRARY), sizes(PEER / "lib" / LIBRARY.name)
        fortran = "".join(path.read_text() for path in (PEER / "include").rglob("*mpif*.h"))
        numbers = dict(re.findall(r"parameter \((\w+)=(\d+)\)", fortran))
        shared = [constant for constant in CONSTANTS if constant.symbol in peer]
        self.assertGreater(len(shared), 100)
        self.assertEqual(
            {constant.name: (own[constant.symbol], constant.value) for constant in shared},
            {constant.name: (peer[constant.symbol], numbers[constant.name]) for constant in shared},
        )


if __name__ == "__main__":
    unittest.main()
