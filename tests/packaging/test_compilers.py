"""The wrappers with other compilers than GCC. The kernel is compiled but not run."""

import shutil
import unittest

from support import BUILD, MPIRUN, WHICH_LIBRARY, CommandTest, Word

KERNEL = "__global__ void clear(int* values) { values[threadIdx.x] = 0; }\n"


class Compilers(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.folder / "an install"
        self.copy_from_build(
            self.prefix,
            "bin/mpicc",
            "bin/mpicxx",
            "etc/skua/params.conf",
            "include/mpi.h",
            "lib/libmpi_abi.so.1",
        )
        (self.prefix / "lib/libmpi_abi.so").symlink_to("libmpi_abi.so.1")
        self.mpicxx = self.prefix / "bin/mpicxx"

    def assert_builds(self, *command: Word) -> None:
        result = self.run_command(*command, "-o", "program")
        self.assertEqual((result.returncode, result.stderr), (0, ""), result)
        self.assert_runs_on(
            self.prefix / "lib/libmpi_abi.so.1", MPIRUN, "--no-redirect", "-n", 2, "./program"
        )

    @unittest.skipUnless(shutil.which("clang") and shutil.which("clang++"), "needs clang and clang++ on PATH")
    def test_clang(self) -> None:
        strict = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
        self.environment |= {"SKUA_CC": "clang", "SKUA_CXX": "clang++"}
        self.assert_builds(self.prefix / "bin/mpicc", *strict, WHICH_LIBRARY)
        self.output_of(self.mpicxx, *strict, "-x", "c++", "-c", WHICH_LIBRARY, "-o", "main.o")
        self.assert_builds(self.mpicxx, *strict, "main.o")
        self.output_of(
            BUILD / "bin/oshcc", *strict, "-fsyntax-only", self.write("a.c", "#include <shmem.h>\n")
        )

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc on PATH")
    def test_nvcc_around_the_wrapper(self) -> None:
        self.assert_builds(
            "nvcc", "-ccbin", self.mpicxx, self.write("a.cu", KERNEL + WHICH_LIBRARY.read_text())
        )

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc on PATH")
    def test_nvcc_within_the_wrapper(self) -> None:
        self.environment["OMPI_CXX"] = "nvcc"
        self.output_of(self.mpicxx, "-dc", self.write("a.cu", KERNEL + WHICH_LIBRARY.read_text()))
        self.assert_builds(self.mpicxx, "a.o")

    @unittest.skipUnless(shutil.which("hipcc"), "needs hipcc on PATH")
    def test_hipcc(self) -> None:
        self.environment |= {"SKUA_CXX": "hipcc", "HIP_PLATFORM": "amd"}
        source = self.write("a.cpp", "#include <hip/hip_runtime.h>\n" + KERNEL + WHICH_LIBRARY.read_text())
        self.assert_builds(self.mpicxx, "--offload-arch=gfx90a", source)
