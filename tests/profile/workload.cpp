// Programs whose profile test_profile.py knows. The first argument names one.

#include <execinfo.h>
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/accelerator/test_device.hpp"

namespace {

namespace device = skua::test_device;

int rank = 0;
int size = 0;
char out[1000];
char in[1000];

// Each rank sends the next 11 messages of 100 bytes, in four ways, and every rank 4 bytes.
void ring(MPI_Comm comm, int next, int previous) {
  for (int round = 0; round < 5; ++round) {
    MPI_Request receive;
    MPI_Irecv(in, 100, MPI_CHAR, previous, 0, comm, &receive);
    MPI_Send(out, 100, MPI_CHAR, next, 0, comm);  // the ring's send
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
  }
  MPI_Sendrecv(out, 100, MPI_CHAR, next, 0, in, 100, MPI_CHAR, previous, 0, comm, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(in, 100, MPI_CHAR, next, 0, previous, 0, comm, MPI_STATUS_IGNORE);
  MPI_Request pair[2];
  MPI_Send_init(out, 100, MPI_CHAR, next, 0, comm, &pair[0]);
  MPI_Recv_init(in, 100, MPI_CHAR, previous, 0, comm, &pair[1]);
  for (int round = 0; round < 4; ++round) {
    MPI_Startall(2, pair);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
  }
  for (MPI_Request& request : pair) MPI_Request_free(&request);
  MPI_Alltoall(out, 4, MPI_CHAR, in, 4, MPI_CHAR, comm);
}

void mixed(const char* name) {
  // In reverse, so that the heat map has to translate ranks.
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Comm_set_name(reversed, name);
  ring(reversed, size - 1 - (rank + 1) % size, size - 1 - (rank + size - 1) % size);
  MPI_Comm_set_errhandler(reversed, MPI_ERRORS_RETURN);
  MPI_Ssend(out, 100, MPI_CHAR, size, 0, reversed);
  MPI_Ssend(out, 100, MPI_CHAR, MPI_PROC_NULL, 0, reversed);
  MPI_Comm_free(&reversed);

  double sums[3] = {};
  MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Bcast(out, 1000, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Gather(out, 2, MPI_CHAR, in, 2, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Win window;
  void* base = nullptr;
  MPI_Win_allocate(16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 16, MPI_CHAR, rank, 0, 16, MPI_CHAR, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  if (chdir("/") != 0) std::perror("chdir");
}

void threads() {
  std::vector<std::jthread> workers(4);
  for (std::jthread& worker : workers) {
    worker = std::jthread([] {
      for (int round = 0, own = 0; round < 500; ++round) MPI_Comm_rank(MPI_COMM_WORLD, &own);
    });
  }
}

void on_device() {
  constexpr int bytes = 1 << 22;
  void* memory = device::allocate(device::Memory::test, bytes);
  if (rank == 0) MPI_Send(memory, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(memory, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  device::release(device::Memory::test, memory);
}

void lose_rank_1() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) std::raise(SIGKILL);
}

void* wanted_frame = nullptr;

// A sampling profiler unwinds by the same tables.
void look_up_the_stack(void* /*in*/, void* /*inout*/, int* /*count*/, MPI_Datatype* /*type*/) {
  void* frames[64];
  for (int depth = backtrace(frames, 64); depth-- > 0;) {
    if (frames[depth] == wanted_frame) std::puts("unwound");
  }
}

void unwind() {
  wanted_frame = __builtin_return_address(0);
  MPI_Op op;
  MPI_Op_create(look_up_the_stack, 1, &op);
  MPI_Allreduce(out, in, 1, MPI_CHAR, op, MPI_COMM_WORLD);
  MPI_Op_free(&op);
}

}  // namespace

int main(int count, char** words) {
  const std::string_view name = count > 1 ? words[1] : "mixed";
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, name == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) std::puts("running");
  if (name == "mixed") mixed(count > 2 ? words[2] : "reversed");
  if (name == "threads") threads();
  if (name == "device") on_device();
  if (name == "loss") lose_rank_1();
  if (name == "unwind") unwind();
  MPI_Finalize();
}
