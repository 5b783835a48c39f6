// Erroneous programs for --check to find, and correct ones that come close. The argument names one.

#include <mpi-ext.h>
#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/accelerator/test_device.hpp"

namespace {

namespace device = skua::test_device;

int rank;
int size;
MPI_Comm world;
int in[64];
int out[64];
int counts[8] = {1, 1, 1, 1, 1, 1, 1, 1};
int places[8] = {0, 2, 4, 6, 8, 10, 12, 14};
MPI_Request requests[4];
MPI_Comm made;

// Rank 1 is the one that differs.
template <class T>
T odd(T usual, T other) {
  return rank == 1 ? other : usual;
}

void wait_for(int count) { MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); }

void require(bool condition) {
  if (!condition) MPI_Abort(world, 9);
}

MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

MPI_Datatype column(int rows, int stride) {
  MPI_Datatype type;
  MPI_Type_vector(rows, 1, stride, MPI_INT, &type);
  return committed(type);
}

MPI_Datatype record(MPI_Datatype first, MPI_Datatype second) {
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {0, 8};
  const MPI_Datatype types[] = {first, second};
  MPI_Datatype type;
  MPI_Type_create_struct(2, lengths, offsets, types, &type);
  return committed(type);
}

// Rank 0 against the others.
MPI_Comm intercomm() {
  MPI_Comm half;
  MPI_Comm_split(world, rank != 0, 0, &half);
  MPI_Intercomm_create(half, 0, world, rank == 0 ? 1 : 0, 5, &made);
  MPI_Comm_free(&half);
  return made;
}

MPI_Comm ring() {
  const int periodic = 1;
  MPI_Cart_create(world, 1, &size, &periodic, 0, &made);
  return made;
}

void pass(int sent, MPI_Datatype send_type, int room, MPI_Datatype receive_type) {
  if (rank == 0) MPI_Send(in, sent, send_type, 1, 7, world);
  if (rank == 1) MPI_Recv(out, room, receive_type, 0, 7, world, MPI_STATUS_IGNORE);
}

// So that the communicator has a board.
void warm_up() {
  for (int round = 0; round < 40; ++round) MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world);
}

// Long enough for calls to be taken for repeats. `step` is told of the one turn in which it may go wrong.
void loop(void (*step)(bool is_odd_turn)) {
  for (int turn = 0; turn < 100; ++turn) {
    step(turn == 90);
    MPI_Barrier(world);
  }
}

// Each rank repeats itself at its own times.
void correct_loop() {
  MPI_Datatype two = column(2, 1);
  for (int turn = 0; turn < 400; ++turn) {
    if (turn % (7 + rank) == 0) {
      MPI_Allreduce(in, out, 1, two, MPI_SUM, world);
    } else {
      MPI_Allreduce(in, out, 2, MPI_INT, MPI_SUM, world);
    }
    if (turn % 130 == 0) MPI_Bcast(out, 1, MPI_INT, 0, world);
  }
  MPI_Type_free(&two);
}

// The last rank dies, and the others make different calls until they have a new communicator.
void survive() {
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  for (int turn = 0; MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world) == MPI_SUCCESS; ++turn) {
    if (rank == size - 1 && turn == 150) std::raise(SIGKILL);
  }
  rank == 0 ? MPI_Barrier(world) : MPI_Bcast(in, 1, MPI_INT, rank, world);
  if (rank == 0) MPI_Gather(in, 1, MPI_INT, out, 1, MPI_INT, size - 1, world);
  MPIX_Comm_revoke(world);
  require(MPIX_Comm_shrink(world, &made) == MPI_SUCCESS);
  require(MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, made) == MPI_SUCCESS);
}

// Rank 1 waits for a revocation, and then leaves out a call that the others have begun.
void revoke() {
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  int flag = 1;
  MPIX_Comm_agree(world, &flag);
  MPIX_Comm_is_revoked(world, &flag);
  require(flag == 0);
  MPIX_Comm_agree(world, &flag);
  if (rank == 1) {
    require(MPI_Recv(out, 1, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  } else {
    MPI_Bcast(in, 1, MPI_INT, 0, world);
    MPIX_Comm_revoke(world);
  }
}

void correct_messages() {
  MPI_Datatype pair = record(MPI_INT, MPI_DOUBLE);
  MPI_Datatype even = column(4, 2);
  pass(4, MPI_INT, 1, even);
  pass(1, MPI_INT, 3, pair);
  pass(0, MPI_FLOAT, 1, MPI_INT);
  pass(2, MPI_2INT, 8, MPI_INT);
  pass(2, pair, 64, MPI_PACKED);
  pass(24, MPI_PACKED, 2, pair);

  // Interleaved, and side by side.
  MPI_Irecv(out, 1, even, rank, 0, world, &requests[0]);
  MPI_Irecv(out + 1, 1, even, rank, 1, world, &requests[1]);
  MPI_Irecv(out + 8, 4, MPI_INT, rank, 2, world, &requests[2]);
  MPI_Recv(out, 8, MPI_INT, MPI_PROC_NULL, 0, world, MPI_STATUS_IGNORE);
  MPI_Type_free(&even);
  for (int tag = 0; tag < 3; ++tag) MPI_Send(in, 4, MPI_INT, rank, tag, world);
  wait_for(3);

  // Matched in one order and received in another, after a cancelled send of a third type.
  MPI_Message first;
  MPI_Issend(in, 1, MPI_SHORT, rank, 0, world, &requests[0]);
  MPI_Cancel(&requests[0]);
  wait_for(1);
  MPI_Isend(in, 1, MPI_FLOAT, rank, 0, world, &requests[0]);
  MPI_Isend(in, 1, MPI_INT, rank, 0, world, &requests[1]);
  MPI_Mprobe(rank, 0, world, &first, MPI_STATUS_IGNORE);
  MPI_Recv(out, 1, MPI_INT, rank, 0, world, MPI_STATUS_IGNORE);
  MPI_Mrecv(out, 1, MPI_FLOAT, &first, MPI_STATUS_IGNORE);
  wait_for(2);

  // These send a packed copy.
  void* attached = nullptr;
  int attached_bytes = 0;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Bsend_init(in, 2, pair, rank, 0, world, &requests[0]);
  for (int round = 0; round < 2; ++round) {
    ++in[0];
    MPI_Start(&requests[0]);
    MPI_Recv(out, 2, pair, rank, 0, world, MPI_STATUS_IGNORE);
    wait_for(1);
  }
  MPI_Request_free(&requests[0]);
  MPI_Buffer_detach(&attached, &attached_bytes);
  MPI_Sendrecv_replace(out, 2, pair, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
  MPI_Type_free(&pair);

  // A freed request leaves it to the program to know when its buffer is free.
  MPI_Isend(in, 1, MPI_INT, rank, 1, world, &requests[0]);
  MPI_Request_free(&requests[0]);
  MPI_Recv(out, 1, MPI_INT, rank, 1, world, MPI_STATUS_IGNORE);
  ++in[0];
}

void correct_collectives() {
  MPI_Datatype four = column(4, 1);
  MPI_Bcast(out, odd(4, 1), odd(MPI_INT, four), 0, world);
  MPI_Type_free(&four);
  MPI_Gather(rank == 0 ? MPI_IN_PLACE : in, 1, MPI_INT, out, rank == 0 ? 1 : 9, MPI_INT, 0, world);
  MPI_Scan(odd<void*>(in, MPI_IN_PLACE), out, 1, MPI_INT, MPI_SUM, world);
  MPI_Exscan(in, rank == 0 ? nullptr : out, 1, MPI_INT, MPI_SUM, world);
  MPI_Alltoallv(in, counts, places, MPI_INT, out, counts, places, MPI_INT, world);
  MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, ring());
  MPI_Comm_free(&made);
  MPI_Reduce(in, out, 2, MPI_INT, MPI_MAX, rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, intercomm());
  MPI_Comm_free(&made);

  // Persistent collectives may be started in any order.
  MPI_Bcast_init(out, 1, MPI_INT, 0, world, MPI_INFO_NULL, &requests[0]);
  MPI_Allreduce_init(in, out + 1, 1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &requests[1]);
  MPI_Start(&requests[rank % 2]);
  MPI_Start(&requests[1 - rank % 2]);
  wait_for(2);
  for (int which = 0; which < 2; ++which) MPI_Request_free(&requests[which]);

  // Neither of these may wait for another rank.
  if (rank == 1) MPI_Recv(out, 1, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
  MPI_Ibarrier(world, &requests[0]);
  MPI_Comm_idup(world, &made, &requests[1]);
  if (rank == 0) MPI_Ssend(in, 1, MPI_INT, 1, 0, world);
  wait_for(2);
  MPI_Comm_free(&made);
}

// Memory that starts undefined, on every path by which another process can fill it.
void correct_transfers() {
  struct Padded {
    char letter;
    long double number;
  };
  const int next = (rank + 1) % size;
  warm_up();
  for (const int count : {1, 30, 300, 30000}) {
    auto* mine = static_cast<Padded*>(std::malloc(count * sizeof(Padded)));
    auto* theirs = static_cast<Padded*>(std::malloc(count * sizeof(Padded)));
    const int bytes = count * static_cast<int>(sizeof(Padded));
    for (int at = 0; at < count; ++at) mine[at].letter = 'a';
    for (int round = 0; round < 4; ++round) {
      MPI_Irecv(theirs, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, world, &requests[0]);
      MPI_Isend(mine, bytes, MPI_BYTE, next, 0, world, &requests[1]);
      wait_for(2);
      require(theirs[0].letter == 'a' && theirs[count - 1].letter == 'a');
      MPI_Allreduce(MPI_IN_PLACE, theirs, bytes, MPI_BYTE, MPI_BOR, world);
      std::memset(theirs, 1, bytes);
      MPI_Sendrecv_replace(theirs, bytes, MPI_BYTE, next, 1, MPI_ANY_SOURCE, 1, world, MPI_STATUS_IGNORE);
      for (int at = 0; at < bytes; at += 7) require(reinterpret_cast<char*>(theirs)[at] == 1);
    }
    MPI_Isend(mine, bytes, MPI_BYTE, next, 2, world, &requests[0]);
    MPI_Recv(theirs, bytes, MPI_BYTE, MPI_ANY_SOURCE, 2, world, MPI_STATUS_IGNORE);
    wait_for(1);
    std::free(theirs);

    MPI_Win window;
    theirs = static_cast<Padded*>(std::malloc(bytes));
    MPI_Win_create(theirs, bytes, 1, MPI_INFO_NULL, world, &window);
    MPI_Win_fence(0, window);
    MPI_Put(mine, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    require(theirs[count - 1].letter == 'a');
    MPI_Win_free(&window);
    std::free(theirs);
    std::free(mine);
  }
}

void change_on_device() {
  void* memory = device::allocate(device::Memory::test, sizeof in);
  device::upload(device::Memory::test, memory, in, sizeof in);
  MPI_Isend(memory, 1, column(4, 2), rank, 0, world, &requests[0]);
  MPI_Recv(out, 4, MPI_INT, rank, 0, world, MPI_STATUS_IGNORE);
  in[2] = 1;
  device::upload(device::Memory::test, memory, in, sizeof in);
  wait_for(1);
}

struct Scenario {
  const char* name;
  void (*run)();
};

// clang-format off
const Scenario scenarios[] = {
    {"correct", [] { correct_messages(); correct_collectives(); correct_loop(); correct_transfers(); }},
    {"function", [] { rank == 1 ? MPI_Barrier(world) : MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world); }},
    {"form", [] {
       if (rank != 1) return void(MPI_Barrier(world));
       MPI_Ibarrier(world, requests);
       wait_for(1);
     }},
    {"root", [] { MPI_Bcast(in, 1, MPI_INT, odd(0, 1), world); }},
    {"operation", [] { MPI_Allreduce(in, out, 1, MPI_INT, odd(MPI_SUM, MPI_MAX), world); }},
    {"count", [] { MPI_Allreduce(in, out, odd(3, 4), MPI_INT, MPI_SUM, world); }},
    {"type", [] { MPI_Ibcast(in, 2, odd(MPI_INT, MPI_FLOAT), 0, world, requests); wait_for(1); }},
    {"in_place", [] { MPI_Allreduce(odd<void*>(in, MPI_IN_PLACE), out, 1, MPI_INT, MPI_SUM, world); }},
    {"persistent", [] { MPI_Reduce_init(in, out, 1, MPI_INT, MPI_SUM, odd(0, 1), world, MPI_INFO_NULL, requests); }},
    {"gatherv", [] { MPI_Gatherv(in, odd(1, 2), MPI_INT, out, counts, places, MPI_INT, 0, world); }},
    {"scatter", [] { MPI_Scatter(in, 1, MPI_INT, out, odd(1, 2), MPI_INT, 0, world); }},
    {"allgatherv", [] {
       counts[0] = odd(1, 2);
       MPI_Allgatherv(in, 1, MPI_INT, out, counts, places, MPI_INT, world);
     }},
    {"alltoallv", [] {
       const int sent[] = {odd(1, 0), 1, 1};
       MPI_Alltoallv(in, sent, places, MPI_INT, out, counts, places, MPI_INT, world);
     }},
    {"reduce_scatter", [] {
       const int shares[] = {odd(1, 2), odd(2, 1), 0};
       MPI_Reduce_scatter(in, out, shares, MPI_INT, MPI_SUM, world);
     }},
    {"neighbours", [] { MPI_Neighbor_allgather(in, 1, odd(MPI_INT, MPI_FLOAT), out, 1, MPI_INT, ring()); }},
    {"inter_root", [] { MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, intercomm()); }},
    {"constructor", [] { rank == 1 ? MPI_Comm_dup(world, &made) : MPI_Comm_split(world, 0, 0, &made); }},
    {"grid", [] { const int dims[] = {odd(2, 1), odd(1, 2)}; MPI_Cart_create(world, 2, dims, in, 0, &made); }},
    {"group", [] {
       const int order[] = {odd(0, 1), odd(1, 0)};
       MPI_Group group;
       MPI_Comm_group(world, &group);
       MPI_Group_incl(group, 2, order, &group);
       MPI_Comm_create(world, group, &made);
     }},
    {"window", [] {
       MPI_Win window;
       MPI_File file;
       if (rank == 1) MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window);
       else MPI_File_open(world, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
       MPI_Barrier(world);
     }},
    {"alone", [] { if (rank == 0) MPI_Bcast(in, 1, MPI_INT, 0, world); }},
    {"alone_in_copy", [] { MPI_Comm_dup(world, &made); if (rank == 0) MPI_Bcast(in, 1, MPI_INT, 0, made); MPI_Comm_free(&made); }},

    {"message", [] { pass(2, MPI_INT, 4, MPI_FLOAT); }},
    {"bytes", [] { pass(2, MPI_INT, 8, MPI_BYTE); }},
    {"records", [] { pass(2, record(MPI_INT, MPI_DOUBLE), 2, record(MPI_DOUBLE, MPI_INT)); }},
    {"unexpected", [] {
       if (rank == 1) MPI_Probe(0, 7, world, MPI_STATUS_IGNORE);
       pass(2, MPI_INT, 1, MPI_DOUBLE);
     }},
    {"large", [] {
       static int data[100000];
       if (rank == 1) MPI_Irecv(data, 100000, MPI_FLOAT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, requests);
       MPI_Barrier(world);
       rank == 1 ? wait_for(1) : void(MPI_Send(data, 100000, MPI_INT, 1, 0, world));
     }},
    {"change", [] {
       MPI_Isend(in, 4, MPI_INT, rank, 0, world, requests);
       MPI_Recv(out, 4, MPI_INT, rank, 0, world, MPI_STATUS_IGNORE);
       in[3] = 1;
       wait_for(1);
     }},
    {"change_in_collective", [] { MPI_Iallreduce(in, out, 1, MPI_INT, MPI_SUM, world, requests); ++in[0]; wait_for(1); }},
    {"change_on_device", change_on_device},
    {"overlap", [] {
       MPI_Irecv(out, 1, column(4, 2), rank, 0, world, &requests[0]);
       MPI_Irecv(out + 3, 1, column(2, 3), rank, 1, world, &requests[1]);
     }},
    {"overlapping_blocks", [] { MPI_Allgatherv(in, 1, MPI_INT, out, counts, in, MPI_INT, world); }},
    {"request", [] { if (rank == 1) MPI_Irecv(out, 1, MPI_INT, 0, 0, world, requests); }},
    {"handles", [] { column(2, 2); column(2, 2); MPI_Comm_dup(world, &made); }},

    {"undefined", [] {
       void* memory = std::malloc(2 * sizeof(int));
       std::memset(memory, 0, sizeof(int));
       MPI_Sendrecv(memory, 2, MPI_INT, rank, 0, out, 2, MPI_INT, rank, 0, world, MPI_STATUS_IGNORE);
       std::free(memory);
     }},
    {"early_read", [] {
       MPI_Irecv(out, 1, MPI_INT, rank, 0, world, requests);
       MPI_Send(in, 1, MPI_INT, rank, 0, world);
       require(out[0] == 0);
       wait_for(1);
     }},
    {"type_in_loop", [] {
       loop([](bool is_odd) { MPI_Allreduce(in, out, 1, is_odd ? odd(MPI_INT, MPI_FLOAT) : MPI_INT, MPI_SUM, world); });
     }},
    {"function_in_loop", [] {
       loop([](bool is_odd) { if (!is_odd || rank != 1) MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world); });
     }},
    {"overlap_in_loop", [] {
       loop([](bool is_odd) {
         if (is_odd) MPI_Irecv(out, 1, MPI_INT, rank, 0, world, requests);
         MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world);
       });
     }},
    {"send_in_loop", [] { loop([](bool is_odd) { pass(1, is_odd ? MPI_FLOAT : MPI_INT, 1, MPI_INT); }); }},
    {"receive_in_loop", [] { loop([](bool is_odd) { pass(1, MPI_INT, 1, is_odd ? MPI_FLOAT : MPI_INT); }); }},
    {"death", [] { survive(); MPI_Comm_free(&made); }},
    {"root_after_death", [] { survive(); MPI_Bcast(in, 1, MPI_INT, rank, made); }},
    {"revocation", revoke},
    {"empty_answer", [] {
       if (rank == 0) MPI_Send(in, 0, MPI_INT, 1, 0, world);
       MPI_Recv(out, 0, MPI_INT, 1 - rank, 0, world, MPI_STATUS_IGNORE);
       if (rank == 1) MPI_Send(in, 0, MPI_INT, 0, 0, world);
     }},
    {"short_operand", [] { MPI_Reduce(in, out, odd(4, 3), MPI_INT, MPI_SUM, 0, world); }},
    {"count_on_board", [] { warm_up(); MPI_Allreduce(in, out, odd(3, 4), MPI_INT, MPI_SUM, world); }},
    {"no_room", [] { MPI_Bcast(in, odd(1, 0), MPI_INT, 0, world); MPI_Bcast(in, 1, MPI_INT, 0, world); }},
    {"no_data", [] { MPI_Bcast(in, odd(0, 1), MPI_INT, 0, world); }},
    {"operation_on_board", [] { warm_up(); MPI_Allreduce(in, out, 1, MPI_INT, odd(MPI_SUM, MPI_MAX), world); }},
};
// clang-format on

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  world = MPI_COMM_WORLD;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  int found = 0;
  for (const Scenario& scenario : scenarios) {
    if (std::strcmp(scenario.name, argv[1]) != 0) continue;
    scenario.run();
    ++found;
  }
  require(found == 1);
  MPI_Finalize();
}
