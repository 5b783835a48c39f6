"""Programs that were built against another MPI load Skua's library."""

import os
import sys
import unittest
from pathlib import Path

from support import BUILD, CC, MPIRUN, SANITIZE, WHICH_LIBRARY, CommandTest

# Stands in for the other MPI. It leaves every output at 0.
OTHER_MPI = "".join(
    f"int {name}() {{ return 0; }}\n" for name in ("MPI_Init", "PMPI_Init", "MPI_Allreduce", "MPI_Finalize")
)
MPICH_LIBRARY = BUILD / "lib/skua/mpich/libmpi.so.12"
needs_mpich_abi = unittest.skipUnless(os.environ["TEST_MPICH_ABI"] == "1", "SKUA_MPICH_ABI is off")


class Redirect(CommandTest):
    def build_library(self, soname: str, source: str) -> Path:
        library = self.folder / soname
        self.output_of(
            CC, "-shared", "-fPIC", f"-Wl,-soname,{soname}", self.write("library.c", source), "-o", library
        )
        return library

    def build_program(self, soname: str, include: str = "include/skua/mpich") -> None:
        """As conda-forge does, with a DT_RPATH that LD_LIBRARY_PATH cannot override."""
        library = self.build_library(soname, OTHER_MPI)
        run_path = f"-Wl,--disable-new-dtags,-rpath,{self.folder}"
        self.output_of(
            CC, *SANITIZE, f"-I{BUILD / include}", WHICH_LIBRARY, library, run_path, "-o", "program"
        )

    @needs_mpich_abi
    def test_every_soname_of_the_mpich_abi(self) -> None:
        for soname in ("libmpi.so.12", "libmpich.so.12", "libmpi.so.0"):
            with self.subTest(soname):
                self.build_program(soname)
                self.assert_runs_on(MPICH_LIBRARY, MPIRUN, "-n", 2, "./program")

    def test_the_standard_abi_through_a_script(self) -> None:
        self.build_program("libmpi_abi.so.1", "include")
        self.assert_runs_on(BUILD / "lib/libmpi_abi.so.1", MPIRUN, "-n", 2, "sh", "-c", "env ./program; :")

    @needs_mpich_abi
    def test_no_redirect(self) -> None:
        self.build_program("libmpi.so.12")
        for outer in ((), (MPIRUN, "-n", 1)):
            output = self.output_of(*outer, MPIRUN, "--no-redirect", "-n", 1, "./program")
            self.assertEqual(output, f"0 {self.folder}/libmpi.so.12\n")

    @needs_mpich_abi
    @unittest.skipIf(SANITIZE, "Python cannot load a sanitized library")
    def test_a_late_dlopen_by_path(self) -> None:
        library = self.build_library("libmpi.so.12", OTHER_MPI)
        script = f"import ctypes; ctypes.CDLL('{library}'); print(open('/proc/self/maps').read())"
        maps = self.output_of(MPIRUN, "-n", 1, sys.executable, "-Sc", script)
        self.assertIn(str(MPICH_LIBRARY.resolve()), maps)
        self.assertNotIn(str(library), maps)

    def test_libraries_with_static_thread_local_data_still_load(self) -> None:
        main = self.write("main.c", "char* data(void); int main(void) { return *data(); }")
        source = """__thread char room[%d] __attribute__((tls_model("initial-exec")));
            char* data(void) { return room; }"""
        # The first is as large as jemalloc's, the second as ThreadSanitizer's.
        for soname, size in (("liballocator.so", 3000), ("libtsan.so.2", 800_000)):
            self.output_of(CC, main, self.build_library(soname, source % size), f"-Wl,-rpath,{self.folder}")
            self.assertEqual(self.run_command(MPIRUN, "-n", 1, "./a.out").returncode, 0)
