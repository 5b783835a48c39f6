// Rank 0 prints the number of ranks, the sum of their numbers, and the number of nodes.

#include <mpi.h>
#include <stdio.h>

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  int rank = 0;
  int local_rank = 0;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_free(&node);

  int sums[] = {1, rank, local_rank == 0};
  MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (sums[1] != sums[0] * (sums[0] - 1) / 2) MPI_Abort(MPI_COMM_WORLD, 1);
  if (rank == 0) printf("%d ranks, sum %d, %d nodes\n", sums[0], sums[1], sums[2]);
  return MPI_Finalize();
}
