/* Solves -u'' = 2 on a rod with cold ends by Jacobi's method, and goes on when ranks die.
 *
 *   mpicc -O2 solver.c -o solver -lm
 *   mpirun --with-ft ulfm -n 4 ./solver [RANK:ROUND]...    each such rank kills itself in that round
 *
 * Every rank holds a checkpoint of the whole rod. A round of sweeps counts only if all ranks agree that it
 * went well. Otherwise the survivors share the rod out anew, and repeat the round. */

#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mpi-ext.h>

enum { cells = 48, sweeps_per_round = 500, rounds = 24 };

/* With a cold cell beyond each end. */
typedef struct {
  double heat[cells + 2];
} Rod;

static const double spacing = 1.0 / (cells + 1);

static int first_cell(int rank, int size) { return 1 + rank * cells / size; }

/* Returns the first error, with the rod in any state. */
static int run_round(Rod* rod, MPI_Comm comm, int dies) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int first = first_cell(rank, size), end = first_cell(rank + 1, size);
  const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  double* heat = rod->heat;

  for (int sweep = 0; sweep < sweeps_per_round; ++sweep) {
    if (dies && sweep == sweeps_per_round / 2) raise(SIGKILL);
    const Rod before = *rod;
    for (int cell = first; cell < end; ++cell)
      heat[cell] = (before.heat[cell - 1] + before.heat[cell + 1]) / 2 + spacing * spacing;
    int error = MPI_Sendrecv(&heat[first], 1, MPI_DOUBLE, left, 0, &heat[end], 1, MPI_DOUBLE, right, 0, comm,
                             MPI_STATUS_IGNORE);
    if (error != MPI_SUCCESS) return error;
    error = MPI_Sendrecv(&heat[end - 1], 1, MPI_DOUBLE, right, 0, &heat[first - 1], 1, MPI_DOUBLE, left, 0,
                         comm, MPI_STATUS_IGNORE);
    if (error != MPI_SUCCESS) return error;
  }

  Rod own = {{0}};
  memcpy(&own.heat[first], &heat[first], (end - first) * sizeof *heat);
  return MPI_Allreduce(own.heat, heat, cells + 2, MPI_DOUBLE, MPI_SUM, comm);
}

static int is_told_to_die(char** words, int rank, int round) {
  char own[32];
  snprintf(own, sizeof own, "%d:%d", rank, round);
  while (*words != NULL && strcmp(*words, own) != 0) ++words;
  return *words != NULL;
}

static double greatest_error(const Rod* rod) {
  double error = 0;
  for (int cell = 1; cell <= cells; ++cell)
    error = fmax(error, fabs(rod->heat[cell] - cell * spacing * (1 - cell * spacing)));
  return error;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int world_rank, rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > cells) {
    fprintf(stderr, "The rod has work for %d ranks at most\n", cells);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  /* Without this, the first call that meets a failure ends the job. */
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm comm;
  MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);

  Rod checkpoint = {{0}};
  for (int round = 0; round < rounds;) {
    Rod rod = checkpoint;
    int went_well = run_round(&rod, comm, is_told_to_die(argv + 1, world_rank, round)) == MPI_SUCCESS;
    /* Other ranks may be waiting for this one, and know of no failure. */
    if (!went_well) MPIX_Comm_revoke(comm);
    if (MPIX_Comm_agree(comm, &went_well) == MPI_SUCCESS && went_well) {
      checkpoint = rod;
      ++round;
      continue;
    }
    MPI_Comm survivors;
    MPIX_Comm_shrink(comm, &survivors);
    MPI_Comm_free(&comm);
    comm = survivors;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (rank == 0) printf("Round %d is repeated on %d ranks\n", round, size);
  }

  const double error = greatest_error(&checkpoint);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (rank == 0) printf("Solved on %d ranks, with an error of %.1e\n", size, error);
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return error < 1e-9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
