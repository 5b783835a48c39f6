// Prints every answer that a program can get about GPU support.

#include <mpi-ext.h>
#include <stdio.h>

static int query(int type) {
  int is_supported = -1;
  MPIX_GPU_query_support(type, &is_supported);
  return is_supported;
}

int main(void) {
  printf("%d %d\n", MPIX_CUDA_AWARE_SUPPORT, MPIX_ROCM_AWARE_SUPPORT);
  // Programs ask before MPI_Init too.
  printf("%d %d %d %d\n", MPIX_Query_cuda_support(), MPIX_Query_hip_support(), MPIX_Query_rocm_support(),
         MPIX_Query_ze_support());
  MPI_Init(NULL, NULL);
  printf("%d %d %d %d\n", query(MPIX_GPU_SUPPORT_CUDA), query(MPIX_GPU_SUPPORT_HIP),
         MPIX_Query_rocm_support(), query(MPIX_GPU_SUPPORT_ZE));
  return MPI_Finalize();
}
