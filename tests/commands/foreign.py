"""Builds programs against a stand-in for another MPI's library."""

import os
import unittest
from pathlib import Path

from support import BUILD, CC, SANITIZE, WHICH_LIBRARY, CommandTest, Word

# It leaves every output at 0.
OTHER_MPI = "char ompi_mpi_comm_world[512], ompi_mpi_int[512], ompi_mpi_op_sum[2048];\n" + "".join(
    f"int {name}() {{ return 0; }}\n" for name in ("MPI_Init", "PMPI_Init", "MPI_Allreduce", "MPI_Finalize")
)
MPICH_LIBRARY = BUILD / "lib/skua/mpich/libmpi.so.12"
OPEN_MPI_LIBRARY = BUILD / "lib/skua/openmpi/libmpi.so.40"
needs_other_abis = unittest.skipUnless(os.environ["TEST_OTHER_ABIS"] == "1", "an ABI was not built")


class ForeignProgramTest(CommandTest):
    def build_library(self, soname: str, source: str, *options: Word) -> Path:
        library = self.folder / soname
        file = self.write("library.c", source)
        self.output_of(CC, "-shared", "-fPIC", f"-Wl,-soname,{soname}", file, *options, "-o", library)
        return library

    def build_program(self, soname: str, include: str = "include/skua/mpich", *options: Word) -> None:
        """As conda-forge does, with a DT_RPATH that LD_LIBRARY_PATH cannot override."""
        library = self.build_library(soname, OTHER_MPI)
        run_path = f"-Wl,--disable-new-dtags,-rpath,{self.folder}"
        self.output_of(
            CC, *SANITIZE, f"-I{BUILD / include}", WHICH_LIBRARY, library, run_path, "-o", "program", *options
        )
