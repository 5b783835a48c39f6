"""The compiler wrappers, alone and under build systems."""

import shlex
import shutil
import unittest

from support import BUILD, MPIRUN, SANITIZE, WHICH_LIBRARY, CommandTest

MPICC = BUILD / "bin/mpicc"
LIBRARY = BUILD / "lib/libmpi_abi.so.1"
COMPILE = [f"-I{BUILD}/include"]
LINK = [f"-L{BUILD}/lib", "-Wl,-rpath", f"-Wl,{BUILD}/lib", "-lmpi_abi"]

CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(User C CXX)
find_package(MPI 5.0 REQUIRED)
add_executable(program "{WHICH_LIBRARY}")
target_link_libraries(program MPI::MPI_C)
"""
MESON_PROJECT = f"""
project('user', 'c')
mpi = dependency('mpi', language: 'c', method: 'config-tool')
executable('program', '{WHICH_LIBRARY}', dependencies: mpi)
"""


class Probes(CommandTest):
    def words(self, *arguments: str) -> list[str]:
        return shlex.split(self.output_of(MPICC, *arguments))

    def test_those_of_open_mpi_and_mpich(self) -> None:
        for probe in ("-show", "-showme", "--showme", "-link-info"):
            self.assertEqual(self.words(probe), ["cc", *COMPILE, *LINK])
        self.assertEqual(self.words("-compile-info"), ["cc", *COMPILE])
        self.assertEqual(self.words("-showme:compile"), COMPILE)
        self.assertEqual(self.words("--showme:link"), LINK)
        self.assertRegex(self.output_of(MPICC, "--showme:version"), r"\d+\.\d+\.\d+")

    def test_an_unknown_one_fails(self) -> None:
        self.assert_fails(self.run_command(MPICC, "--showme:colour"), 1, "--showme:colour is not one of")
        self.assertNotEqual(self.run_command(MPICC, "--cray-print-opts=cflags").returncode, 0)

    def test_libraries_are_added_only_to_link(self) -> None:
        self.assertEqual(
            self.words("-show", "-c", "a b.c", '-DA="x"'), ["cc", *COMPILE, "-c", "a b.c", '-DA="x"']
        )
        self.assertEqual(self.words("-show", "a.o"), ["cc", *COMPILE, "a.o", *LINK])
        self.assertEqual(self.run_command(MPICC, "-v").returncode, 0)

    def test_variables_choose_the_compiler(self) -> None:
        for family in ("MPICH", "OMPI", "SKUA"):
            self.environment |= {f"{family}_CC": f"echo {family}", f"{family}_CXX": f"echo {family}++"}
            self.assertEqual(self.words("-c"), [family, *COMPILE, "-c"])
            self.assertEqual(self.output_of(BUILD / "bin/mpic++").split()[0], f"{family}++")
        self.assertEqual(self.words("-cc=clang", "-showme:command"), ["clang"])

    def test_a_bad_compiler_is_named(self) -> None:
        self.assert_fails(
            self.run_command(MPICC, "-cc=no-such-cc"), 127, "cannot run the compiler 'no-such-cc'"
        )
        self.environment["SKUA_CC"] = str(MPICC)
        self.assert_fails(self.run_command(MPICC, "a.c"), 1, "the compiler is this wrapper itself")


class Builds(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment |= dict.fromkeys(("CFLAGS", "CXXFLAGS", "LDFLAGS"), " ".join(SANITIZE))

    def assert_built(self, program: str) -> None:
        self.assert_runs_on(LIBRARY, MPIRUN, "--no-redirect", "-n", 2, program)

    def test_c_and_cxx(self) -> None:
        for wrapper in ("mpicc", "mpicxx"):
            self.output_of(BUILD / "bin" / wrapper, *SANITIZE, WHICH_LIBRARY, "-o", wrapper)
            self.assert_built(f"./{wrapper}")

    def test_pkg_config(self) -> None:
        self.environment["PKG_CONFIG_PATH"] = str(BUILD / "lib/pkgconfig")
        flags = shlex.split(self.output_of("pkg-config", "--cflags", "--libs", "mpi-c", "ompi-cxx"))
        self.output_of("cc", *SANITIZE, WHICH_LIBRARY, *flags)
        self.assert_built("./a.out")

    @unittest.skipUnless(shutil.which("meson"), "needs Meson")
    def test_meson(self) -> None:
        self.environment["PATH"] = f"{BUILD}/bin:{self.environment['PATH']}"
        self.build_with_meson(MESON_PROJECT)
        self.assert_built("meson/program")

    def test_cmake_with_a_moved_install(self) -> None:
        prefix = self.install_and_move()
        self.build_with_cmake(CMAKE_PROJECT)
        for options in ((), ("--no-redirect",)):
            self.assert_runs_on(prefix / "lib/libmpi_abi.so.1", "mpiexec", *options, "-n", 2, "cmake/program")

        (prefix / "etc/skua/params.conf").write_text("lanes = many\n")
        self.assertIn(f"{prefix}/etc/skua/params.conf:1", self.run_command("cmake/program").stderr)
