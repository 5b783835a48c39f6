/* An MPI program, in C and C++ alike, that tells which library gave it its answer. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int one = 1;
  int size = 0;
  Dl_info library;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(&one, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library);
  printf("%d %s\n", size, library.dli_fname);
  return MPI_Finalize();
}
