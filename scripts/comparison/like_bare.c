/* Does with MPI what fi_pingpong and ucx_perftest do with their libraries, for scripts/compare-bare.
 *   like_bare pingpong|stream BYTES MESSAGES WARM_UP
 * prints the microseconds for each message. Like them it has one buffer for each direction. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ucx_perftest keeps this many sends and receives under way, and has one answer at the end. */
enum { window = 32, page = 4096 };

static int rank, bytes;
static char *outgoing, *incoming;

static void ping_pong(int messages) {
  for (int sent = 0; sent < messages; ++sent) {
    if (rank == 0) MPI_Send(outgoing, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(incoming, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(outgoing, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
}

static void stream(int messages) {
  MPI_Request requests[window];
  for (int index = 0; index < window; ++index) requests[index] = MPI_REQUEST_NULL;
  for (int sent = 0; sent < messages; ++sent) {
    MPI_Request* request = &requests[sent % window];
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Isend(outgoing, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, request);
    if (rank == 1) MPI_Irecv(incoming, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, request);
  }
  MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
  MPI_Bcast(incoming, 1, MPI_BYTE, 1, MPI_COMM_WORLD);
}

static char* filled_buffer(void) {
  const size_t size = ((size_t)bytes / page + 1) * page;
  char* buffer = aligned_alloc(page, size);
  if (buffer == NULL) abort();
  return memset(buffer, 1, size);
}

int main(int argc, char** argv) {
  if (argc != 5) return EXIT_FAILURE;
  const int is_stream = strcmp(argv[1], "stream") == 0;
  void (*const run)(int) = is_stream ? stream : ping_pong;
  const int messages = atoi(argv[3]);
  bytes = atoi(argv[2]);
  outgoing = filled_buffer();
  incoming = filled_buffer();

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  run(atoi(argv[4]));
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  run(messages);
  if (rank == 0) printf("%f\n", (MPI_Wtime() - start) * 1e6 / messages / (is_stream ? 1 : 2));
  return MPI_Finalize();
}
