/* The same calls as in ping_pong.inc. */
#include <mpi.h>
#include <stdbool.h>

void through_c(int rank, int trips, bool blocking) {
  double out = 1;
  double in = 0;
  MPI_Request requests[2];
  for (int trip = 0; trip < trips; ++trip) {
    if (blocking) {
      if (rank == 1) MPI_Recv(&in, 1, MPI_REAL8, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Send(&out, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD);
      if (rank == 0) MPI_Recv(&in, 1, MPI_REAL8, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Irecv(&in, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
      if (rank == 1) MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
      MPI_Isend(&out, 1, MPI_REAL8, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
  }
}
