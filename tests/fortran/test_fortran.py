"""Builds the Fortran programs here with mpifort and with the peers' own files, and runs them on Skua."""

import os
import re
import shlex
import shutil
import unittest
from pathlib import Path

from support import BUILD, CC, MPIRUN, SANITIZE, CommandTest, Word

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ["TEST_PEERS"] or "no peers")
EVERY_ARGUMENT = ["arguments.F90", "callbacks.F90", "main.F90"]


class Family(CommandTest):
    c_compiler: list[Word]
    compiler: list[Word]
    link_flags: list[Word] = []
    # All the MPI libraries that a program may have loaded.
    libraries: list[Path]

    def check(self, sources: list[str], *flags: str) -> None:
        objects = []
        if "callbacks.F90" in sources:
            self.output_of(*self.c_compiler, "-c", HERE / "c_side.c")
            objects.append("c_side.o")
        paths = [HERE / name for name in ("support.F90", *sources)]
        self.output_of(
            *self.compiler, *SANITIZE, "-ffree-line-length-none", *flags, *paths, *objects, *self.link_flags
        )
        loaded = {Path(line) for line in self.lines_of(MPIRUN, "-n", 2, "./a.out")}
        self.assertEqual(loaded, {library.resolve() for library in self.libraries})


class Standard(Family):
    c_compiler = [BUILD / "bin/mpicc"]
    compiler = [BUILD / "bin/mpifort", "-std=f2018"]
    libraries = [BUILD / "lib/libmpi_abi.so.1", BUILD / "lib/libskua_fortran.so.1"]

    def test_mpif_h(self) -> None:
        self.check(EVERY_ARGUMENT, "-fallow-argument-mismatch")

    def test_mpi(self) -> None:
        self.check(EVERY_ARGUMENT, "-DUSE_MPI", "-fno-pie", "-no-pie")

    def test_mpi_f08(self) -> None:
        self.check(EVERY_ARGUMENT, "-DUSE_MPI_F08")

    def test_sections_in_mpi(self) -> None:
        self.check(["sections.F90"], "-DUSE_MPI", "-O2")

    def test_sections_in_mpi_f08(self) -> None:
        self.check(["sections.F90"], "-DUSE_MPI_F08", "-O2")


class Peer(Family):
    name: str
    # What a program links to, which are also the libraries whose names we must export.
    stock_libraries: list[str]
    # Matches what the stock libraries export for themselves, or by mistake.
    private: str
    flags: list[str] = []

    def setUp(self) -> None:
        super().setUp()
        self.peer = PEERS / self.name
        if not (self.peer / "include/mpif.h").exists():
            self.skipTest(f"{self.name} is not installed in {PEERS}; scripts/setup installs it")
        include, lib = self.peer / "include", self.peer / "lib"
        self.c_compiler = [CC, f"-I{include}"]
        # The peer's modules may be too new for the system's compiler.
        fortran = next(self.peer.glob("bin/*-gfortran"), os.environ["TEST_FC"])
        self.compiler = [fortran, f"-I{include}", "-w", *self.flags]
        self.link_flags = [f"-L{lib}", f"-Wl,-rpath,{lib},--allow-shlib-undefined"]
        self.link_flags += [f"-l{name}" for name in (*self.stock_libraries, "mpi")]
        own = BUILD / "lib/skua" / self.name
        self.libraries = [own / "libmpi.so", own / f"lib{self.stock_libraries[-1]}.so"]

    def need_modules(self) -> None:
        result = self.run_command(
            *self.compiler, "-fsyntax-only", self.write("use.f90", "use mpi_f08\nend\n")
        )
        if "different version" in result.stderr:
            self.skipTest(f"{self.compiler[0]} cannot read the modules in {self.peer}")

    def exports(self, library: Path) -> set[str]:
        return set(self.output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split())

    def test_mpif_h(self) -> None:
        self.check(EVERY_ARGUMENT, "-fallow-argument-mismatch", "-DLACKS_SIZEOF")

    def test_mpi(self) -> None:
        self.need_modules()
        self.check(EVERY_ARGUMENT, "-DUSE_MPI")

    def test_mpi_f08(self) -> None:
        self.need_modules()
        self.check(EVERY_ARGUMENT, "-DUSE_MPI_F08", "-fno-pie", "-no-pie")

    def test_exports(self) -> None:
        stock_c = self.exports(self.peer / "lib/libmpi.so")
        # A call that our C library lacks is for that library's tests to find.
        absent = {
            name.lower() for name in stock_c - self.exports(self.libraries[0]) if name.startswith("MPIX_")
        }
        for name in self.stock_libraries:
            stock = next(self.peer.glob(f"lib/lib{name}.so.??"))
            missing = self.exports(stock) - self.exports(self.libraries[0].with_name(stock.name))
            unexcused = [
                symbol
                for symbol in sorted(missing)
                if not re.match(f"_init|_fini|{self.private}", symbol)
                and not any(function.removeprefix("mpix") in symbol.lower() for function in absent)
            ]
            self.assertEqual(unexcused, [])


class Mpich(Peer):
    name = "mpich"
    stock_libraries = ["mpifort"]
    private = "__mpi_c_interface|.*_cdesc$|.*_assign_|cdesc_"
    flags = ["-DMPICH_MODULES"]

    def test_sections(self) -> None:
        self.need_modules()
        self.check(["sections.F90"], "-DUSE_MPI_F08")


class OpenMpi(Peer):
    name = "openmpi"
    stock_libraries = ["mpi_usempif08", "mpi_usempi_ignore_tkr", "mpi_mpifh"]
    private = "p?ompix?_|.*__iso_c_binding|pmpi_ineighbor_alltoallv_init_f08_"


class Builds(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment |= dict.fromkeys(("FFLAGS", "LDFLAGS"), " ".join(SANITIZE))
        self.environment["PATH"] = f"{BUILD}/bin:{self.environment['PATH']}"
        self.write(
            "main.f90", "use mpi_f08\ncall MPI_Init\nprint '(i0)', MPI_COMM_SELF\ncall MPI_Finalize\nend\n"
        )

    def assert_built(self, program: str) -> None:
        self.assertEqual(self.output_of(program), "258\n")

    def test_fixed_form(self) -> None:
        self.output_of("mpif77", *SANITIZE, HERE / "fixed_form.f")
        self.assertEqual(self.lines_of(MPIRUN, "-n", 2, "./a.out"), ["2 0.50 T F"] * 2)

    def test_mpif_h_is_fortran_95(self) -> None:
        self.output_of("mpif90", "-std=f95", "-c", self.write("old.f90", "include 'mpif.h'\nend\n"))

    def test_variables_choose_the_compiler(self) -> None:
        self.environment |= {"MPICH_F77": "old", "OMPI_FC": "new"}
        self.assertEqual(self.output_of("mpifort", "--showme:command"), "new\n")
        self.assertEqual(self.output_of("mpif90", "-f90=other", "--showme:command"), "other\n")
        self.environment["SKUA_F77"] = "older"
        self.assertEqual(self.output_of("mpif77", "--showme:command"), "older\n")

    def test_pkg_config(self) -> None:
        self.environment["PKG_CONFIG_PATH"] = str(BUILD / "lib/pkgconfig")
        flags = shlex.split(self.output_of("pkg-config", "--cflags", "--libs", "mpi-fort", "ompi-fort"))
        self.output_of(os.environ["TEST_FC"], *SANITIZE, "main.f90", *flags)
        self.assert_built("./a.out")

    @unittest.skipUnless(shutil.which("meson"), "needs Meson")
    def test_meson(self) -> None:
        self.build_with_meson(
            "project('user', 'fortran')\n"
            "mpi = dependency('mpi', language: 'fortran', method: 'config-tool')\n"
            "executable('program', 'main.f90', dependencies: mpi)\n",
        )
        self.assert_built("meson/program")

    def test_cmake_with_a_moved_install(self) -> None:
        prefix = self.install_and_move()
        self.build_with_cmake(
            "cmake_minimum_required(VERSION 3.20)\nproject(User Fortran)\nfind_package(MPI 5.0 REQUIRED)\n"
            "if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE\n"
            "        AND MPI_Fortran_HAVE_F08_MODULE))\n"
            "  message(FATAL_ERROR incomplete)\nendif()\n"
            "add_executable(program main.f90)\ntarget_link_libraries(program MPI::MPI_Fortran)\n",
        )
        self.assert_built("cmake/program")
        self.assertIn(f"{prefix}/lib/libskua_fortran.so.1", self.output_of("ldd", "cmake/program"))
