/* Does with MPI what fi_pingpong and ucx_perftest do with their libraries, for scripts/compare-bare.
 *   like_bare ofi|ucx pingpong|stream BYTES MESSAGES
 * prints the microseconds for each message. Like them it has one buffer for each direction. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* ucx_perftest keeps this many sends and receives under way, and has one answer at the end. */
enum { window = 32, huge_page = 2 << 20 };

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

/* fi_pingpong clears its buffers. ucx_perftest asks for huge pages, and never writes those that it sends. */
static char* make_buffer(int is_ucx) {
  const size_t size = ((size_t)bytes / huge_page + 1) * huge_page;
  char* buffer = aligned_alloc(huge_page, size);
  if (buffer == NULL) abort();
  if (is_ucx) madvise(buffer, size, MADV_HUGEPAGE);
  return is_ucx ? buffer : memset(buffer, 0, size);
}

int main(int argc, char** argv) {
  if (argc != 5) return EXIT_FAILURE;
  const int is_ucx = strcmp(argv[1], "ucx") == 0;
  const int is_stream = strcmp(argv[2], "stream") == 0;
  void (*const run)(int) = is_stream ? stream : ping_pong;
  const int messages = atoi(argv[4]);
  bytes = atoi(argv[3]);
  outgoing = make_buffer(is_ucx);
  incoming = make_buffer(is_ucx);

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  /* Only ucx_perftest warms up. */
  if (is_ucx) run(messages / 4);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  run(messages);
  if (rank == 0) printf("%f\n", (MPI_Wtime() - start) * 1e6 / messages / (is_stream ? 1 : 2));
  return MPI_Finalize();
}
