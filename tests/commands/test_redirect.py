"""Programs that were built against another MPI load Skua's library."""

import sys
import unittest

from foreign import MPICH_LIBRARY, OPEN_MPI_LIBRARY, OTHER_MPI, ForeignProgramTest, needs_other_abis
from support import BUILD, CC, MPIRUN, SANITIZE


class Redirect(ForeignProgramTest):
    @needs_other_abis
    def test_every_soname_of_the_mpich_abi(self) -> None:
        for soname in (
            "libmpi.so.12",
            "libmpich.so.12",
            "libmpi.so.0",
            "libmpicxx.so.12",
            "libmpichcxx.so.12",
        ):
            with self.subTest(soname):
                self.build_program(soname)
                self.assert_runs_on(MPICH_LIBRARY, MPIRUN, "-n", 2, "./program")

    @needs_other_abis
    def test_open_mpi_with_its_objects_in_the_library_or_copied(self) -> None:
        for soname, options in (("libmpi.so.40", "-fPIC"), ("libmpi_cxx.so.40", "-fno-pie -no-pie")):
            with self.subTest(soname):
                self.build_program(soname, "include/skua/openmpi", *options.split())
                self.assert_runs_on(OPEN_MPI_LIBRARY, MPIRUN, "-n", 2, "./program")

    @needs_other_abis
    def test_three_abis_in_one_job(self) -> None:
        libraries = {
            "include": BUILD / "lib/libmpi_abi.so.1",
            "include/skua/mpich": MPICH_LIBRARY,
            "include/skua/openmpi": OPEN_MPI_LIBRARY,
        }
        words = []
        for include, library in libraries.items():
            self.build_program(library.name, include, "-o", f"{library.name}.program")
            words += ["-n", "1", f"./{library.name}.program", ":"]
        self.assertEqual(self.lines_of(MPIRUN, *words), sorted(f"3 {path}" for path in libraries.values()))

    def test_the_standard_abi_through_a_script(self) -> None:
        self.build_program("libmpi_abi.so.1", "include")
        self.assert_runs_on(BUILD / "lib/libmpi_abi.so.1", MPIRUN, "-n", 2, "sh", "-c", "env ./program; :")

    @needs_other_abis
    def test_no_redirect(self) -> None:
        self.build_program("libmpi.so.12")
        for outer in ((), (MPIRUN, "-n", 1)):
            output = self.output_of(*outer, MPIRUN, "--no-redirect", "-n", 1, "./program")
            self.assertEqual(output, f"0 {self.folder}/libmpi.so.12\n")

    @needs_other_abis
    @unittest.skipIf(SANITIZE, "Python cannot load a sanitized library")
    def test_a_late_dlopen_by_path(self) -> None:
        library = self.build_library("libmpi.so.12", OTHER_MPI)
        script = f"import ctypes; ctypes.CDLL('{library}'); print(open('/proc/self/maps').read())"
        maps = self.output_of(MPIRUN, "-n", 1, sys.executable, "-Sc", script)
        self.assertIn(str(MPICH_LIBRARY.resolve()), maps)
        self.assertNotIn(str(library), maps)

    @needs_other_abis
    @unittest.skipIf(SANITIZE, "Python cannot load a sanitized library")
    def test_a_late_dlopen_of_a_link_with_no_version(self) -> None:
        library = self.build_library("libmpi.so.40.30.4", OTHER_MPI)
        (self.folder / "lib").mkdir()
        (self.folder / "lib/libmpi.so").symlink_to(self.folder / "alternative")
        (self.folder / "alternative").symlink_to(library.name)
        self.environment["LD_LIBRARY_PATH"] = str(self.folder / "lib")
        for name in ("libmpi.so", "lib/libmpi.so", library):
            script = f"""import ctypes; mpi = ctypes.CDLL('{name}'); mpi.MPI_Init(0, 0); mpi.MPI_Finalize()
print(open('/proc/self/maps').read())"""
            maps = self.output_of(MPIRUN, "-n", 1, sys.executable, "-Sc", script)
            self.assertIn(str(OPEN_MPI_LIBRARY), maps)
            self.assertNotIn(str(library), maps)

    def test_libraries_with_static_thread_local_data_still_load(self) -> None:
        main = self.write("main.c", "char* data(void); int main(void) { return *data(); }")
        source = """__thread char room[%d] __attribute__((tls_model("initial-exec")));
            char* data(void) { return room; }"""
        # The first is as large as jemalloc's, the second as ThreadSanitizer's.
        for soname, size in (("liballocator.so", 3000), ("libtsan.so.2", 800_000)):
            self.output_of(CC, main, self.build_library(soname, source % size), f"-Wl,-rpath,{self.folder}")
            self.assertEqual(self.run_command(MPIRUN, "-n", 1, "./a.out").returncode, 0)
