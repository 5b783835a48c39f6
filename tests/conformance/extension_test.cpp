// What only MPICH's or Open MPI's ABI has.

#include <sched.h>

#include "tests/conformance/harness/harness.hpp"

#ifdef OPEN_MPI
// As much of Open MPI 4's C++ classes as every program built with its header has.
// NOLINTBEGIN(readability-identifier-naming)
namespace MPI {
struct [[gnu::visibility("default")]] Datatype {
  virtual ~Datatype() = default;
  virtual int Get_size() const { return skua::test::ask(MPI_Type_size, handle); }
  void Free();
  MPI_Datatype handle = MPI_DATATYPE_NULL;
};
}  // namespace MPI
// NOLINTEND(readability-identifier-naming)
extern "C" MPI_User_function ompi_mpi_cxx_op_intercept;
extern "C" void ompi_op_set_cxx_callback(MPI_Op op, void (*)(const void*, void*, int, const MPI::Datatype&));
#endif

namespace skua::test {
namespace {

#ifdef MPICH

void count_destruction(void* state) { ++static_cast<int*>(state)[1]; }

TEST(Mpich, AnOperationOwnsItsState) {
  int state[] = {100, 0};
  const auto add_with_offset = [](void* in, void* inout, MPI_Count count, MPI_Datatype type, void* offset) {
    EXPECT_EQ(std::pair(count, type), std::pair(MPI_Count{1}, MPI_INT));
    *static_cast<int*>(inout) += *static_cast<int*>(in) + *static_cast<int*>(offset);
  };
  Op op(ask(MPIX_Op_create_x, +add_with_offset, count_destruction, 1, state));
  EXPECT_EQ(reduce_int(1, op), world_size() + 100 * (world_size() - 1));
  EXPECT_EQ(state[1], 0);
  op = Op();
  EXPECT_EQ(state[1], 1);
}

TEST(Mpich, AnErrorHandlerOwnsItsState) {
  int state[] = {0, 0};
  const auto note = [](auto /*object*/, int code, void* seen) { *static_cast<int*>(seen) = code; };
  Comm comm = duplicate_world();
  MPI_Comm_set_errhandler(comm,
                          Errhandler(ask(MPIX_Comm_create_errhandler_x, note, count_destruction, state)));
  EXPECT_EQ(MPI_Send(nullptr, 0, MPI_INT, world_size(), 0, comm), MPI_ERR_RANK);
  EXPECT_EQ(std::pair(state[0], state[1]), std::pair(MPI_ERR_RANK, 0));
  comm = Comm();
  for (MPI_Errhandler handler : {ask(MPIX_File_create_errhandler_x, note, count_destruction, state),
                                 ask(MPIX_Win_create_errhandler_x, note, count_destruction, state),
                                 ask(MPIX_Session_create_errhandler_x, note, nullptr, state)}) {
    MPI_Errhandler_free(&handler);
  }
  EXPECT_EQ(state[1], 3);
}

TEST(Mpich, ADatatypeListsItsRuns) {
  const Type type(ask(MPI_Type_vector, 3, 2, 5, MPI_INT));
  const auto whole_runs = [&](MPI_Count limit) {
    MPI_Count runs = 0;
    const MPI_Count bytes = ask(MPIX_Type_iov_len, type, limit, &runs);
    return Ints{static_cast<int>(runs), static_cast<int>(bytes)};
  };
  EXPECT_EQ(whole_runs(7), (Ints{0, 0}));
  EXPECT_EQ(whole_runs(16), (Ints{2, 16}));
  EXPECT_EQ(whole_runs(23), (Ints{2, 16}));
  EXPECT_EQ(whole_runs(-1), (Ints{3, 24}));
  MPIX_Iov runs[4];
  EXPECT_EQ(ask(MPIX_Type_iov, type, 1, runs, 4), 2);
  EXPECT_EQ(reinterpret_cast<MPI_Aint>(runs[1].iov_base), 40);
  EXPECT_EQ(runs[1].iov_len, 8);
}

// A generalized request that ends with a receive, and fails if that brings a negative number.
struct Relay {
  static int poll(void* state, MPI_Status* /*status*/) {
    Relay& relay = *static_cast<Relay*>(state);
    int done = 0;
    MPI_Test(&relay.receive, &done, MPI_STATUS_IGNORE);
    if (done == 0) return MPI_SUCCESS;
    return relay.value < 0 ? MPI_ERR_IO : MPI_Grequest_complete(relay.request);
  }
  static int query(void* state, MPI_Status* status) {
    status->MPI_TAG = static_cast<Relay*>(state)->value;
    return MPI_SUCCESS;
  }

  int value = 0;
  MPI_Request receive = ask(MPI_Irecv, &value, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD);
  MPI_Request request = MPI_REQUEST_NULL;
};

TEST(Mpich, WaitingPollsAGeneralizedRequest) {
  Relay good;
  good.request = ask(MPIX_Grequest_start, Relay::query, nullptr, nullptr, Relay::poll, nullptr, &good);
  EXPECT_FALSE(MPIX_Request_is_complete(good.request));
  send_int(7, next_rank(), 0);
  MPI_Request request = good.request;
  EXPECT_EQ(wait_for(request).MPI_TAG, 7);

  Relay bad;
  const int relays = ask(MPIX_Grequest_class_create, Relay::query, nullptr, nullptr, Relay::poll, nullptr);
  request = bad.request = ask(MPIX_Grequest_class_allocate, relays, &bad);
  send_int(-1, next_rank(), 0);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  EXPECT_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

int count_down(MPIX_Async_thing thing) {
  int& left = *static_cast<int*>(MPIX_Async_get_state(thing));
  if (--left % 3 != 0) return MPIX_ASYNC_NOPROGRESS;
  if (left == 0) {
    send_int(5, 0, 0, MPI_COMM_SELF);
  } else {
    MPIX_Async_spawn(thing, count_down, &left, MPIX_STREAM_NULL);
  }
  return MPIX_ASYNC_DONE;
}

TEST(Mpich, ABlockingCallRunsAsynchronousWork) {
  int left = 9;
  MPIX_Async_start(count_down, &left, MPIX_STREAM_NULL);
  EXPECT_EQ(receive_int(0, 0, MPI_COMM_SELF), 5);
  EXPECT_EQ(left, 0);
}

TEST(Mpich, MessagesOfAMultiplexMatchByBothStreams) {
  MPIX_Stream streams[] = {MPIX_STREAM_NULL, ask(MPIX_Stream_create, MPI_INFO_NULL)};
  const Comm comm(ask(MPIX_Stream_comm_create_multiplex, world_with_errors_returned(), 2, streams));
  EXPECT_EQ(ask(MPIX_Comm_get_stream, comm, 1), streams[1]);
  const Ints sent = {10, 11, 12};
  Ints got(3);
  MPIX_Stream_send(sent.data(), 1, MPI_INT, next_rank(), 0, comm, 0, 1);
  MPIX_Stream_send_c(&sent[1], 1, MPI_INT, next_rank(), 0, comm, 1, 1);
  Requests requests = {ask(MPIX_Stream_isend, &sent[2], 1, MPI_INT, next_rank(), 0, comm, 1, 0),
                       ask(MPIX_Stream_irecv, &got[2], 1, MPI_INT, previous_rank(), 0, comm, 1, 0),
                       ask(MPIX_Stream_isend_c, nullptr, 0, MPI_INT, next_rank(), 0, comm, 0, 0),
                       ask(MPIX_Stream_irecv_c, nullptr, 0, MPI_INT, previous_rank(), 0, comm, 0, 0)};
  ask(MPIX_Stream_recv, &got[1], 1, MPI_INT, previous_rank(), 0, comm, 1, 1);
  ask(MPIX_Stream_recv_c, got.data(), 1, MPI_INT, previous_rank(), 0, comm, 0, 1);
  wait_for(requests);
  EXPECT_EQ(got, sent);
  EXPECT_TRUE(is_refusal(MPIX_Stream_send(nullptr, 0, MPI_INT, 0, 0, comm, 0, 2), MPI_ERR_ARG, "0 to 1"));
  MPIX_Stream_free(&streams[1]);
}

TEST(Mpich, ThreadCommunicatorsAreRefused) {
  Comm comm = world_with_errors_returned();
  MPI_Comm threads = MPI_COMM_NULL;
  EXPECT_FALSE(ask(MPIX_Comm_test_threadcomm, comm));
  for (const int code : {MPIX_Threadcomm_init(comm, 2, &threads), MPIX_Threadcomm_start(comm),
                         MPIX_Threadcomm_finish(comm), MPIX_Threadcomm_free(comm.address())}) {
    EXPECT_TRUE(is_refusal(code, MPI_ERR_UNSUPPORTED_OPERATION, "threads"));
  }
}

#else

TEST(OpenMpi, FortranHandlesAreItsOwn) {
  EXPECT_EQ(
      (Ints{MPI_Comm_c2f(MPI_COMM_WORLD), MPI_Comm_c2f(MPI_COMM_NULL), MPI_Type_c2f(MPI_DOUBLE),
            MPI_Op_c2f(MPI_SUM), MPI_Errhandler_c2f(MPI_ERRORS_RETURN), MPI_Request_c2f(MPI_REQUEST_NULL)}),
      (Ints{0, 2, 46, 3, 2, 0}));
  EXPECT_EQ(MPI_Type_f2c(7), MPI_INTEGER);
  EXPECT_EQ(MPI_Comm_c2f(nullptr), -1);
  EXPECT_EQ(MPI_Comm_f2c(-1), nullptr);
}

TEST(OpenMpi, AnyOtherAddressIsRefused) {
  const Comm comm = world_with_errors_returned();
  int value = 0;
  for (void* address : std::initializer_list<void*>{nullptr, &value, MPI_SUM, comm.get()}) {
    const int code = MPI_Send(&value, 1, static_cast<MPI_Datatype>(address), MPI_PROC_NULL, 0, comm);
    EXPECT_TRUE(is_refusal(code, MPI_ERR_TYPE, "not the handle"));
  }
}

TEST(OpenMpi, OneBufferGivenTwiceIsInPlace) {
  const int size = world_size();
  const int rank = world_rank();
  for (const int count : {1, 100'000}) {
    Ints data(count, 1);
    MPI_Allreduce(data.data(), data.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Scan(data.data(), data.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(data, Ints(count, size * (rank + 1)));
  }
  // The blocks are the same memory on rank 0 alone.
  Ints all(size, rank);
  MPI_Allgather(rank == 0 ? all.data() : &rank, 1, MPI_INT, all.data(), 1, MPI_INT, MPI_COMM_WORLD);
  EXPECT_EQ(all, first_integers(size));
  MPI_Alltoall(all.data(), 1, MPI_INT, all.data(), 1, MPI_INT, MPI_COMM_WORLD);
  EXPECT_EQ(all, Ints(size, rank));
  MPI_Reduce_scatter_block(all.data(), all.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(all[0], size * (size - 1) / 2);
}

TEST(OpenMpi, CollectivesTakeUncommittedTypesAndSumBytes) {
  const int rank = world_rank();
  Ints all(world_size());
  MPI_Allgather(&rank, 1, MPI_INT, all.data(), 1, Type(ask(MPI_Type_contiguous, 1, MPI_INT)), MPI_COMM_WORLD);
  EXPECT_EQ(all, first_integers(world_size()));
  unsigned char byte = 2;
  MPI_Allreduce(MPI_IN_PLACE, &byte, 1, MPI_BYTE, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(byte, 2 * world_size());
  EXPECT_EQ(ask(MPI_Type_size, MPI_2DOUBLE_COMPLEX), 32);
}

TEST(OpenMpi, ItsSplitTypesLeaveOutNoRank) {
  for (int type = OMPI_COMM_TYPE_HWTHREAD; type <= OMPI_COMM_TYPE_CLUSTER; ++type) {
    const Comm part(ask(MPI_Comm_split_type, MPI_COMM_WORLD, type, 0, MPI_INFO_NULL));
    expect_usable(part);
    EXPECT_TRUE(type < OMPI_COMM_TYPE_BOARD || ask(MPI_Comm_size, part) == world_size());
  }
}

TEST(OpenMpi, WhatItsCxxHeaderImports) {
  const Op op(ask(MPI_Op_create, ompi_mpi_cxx_op_intercept, 1));
  ompi_op_set_cxx_callback(op, [](const void*, void* result, int count, const MPI::Datatype& type) {
    *static_cast<int*>(result) = count * type.Get_size();
  });
  MPI::Datatype pair;
  pair.handle = ask(MPI_Type_contiguous, 2, MPI_INT);
  int values[4] = {};
  MPI_Reduce_local(&values[2], values, 1, pair.handle, op);
  EXPECT_EQ(values[0], 8);
  pair.Free();
  EXPECT_EQ(pair.handle, MPI_DATATYPE_NULL);
}

TEST(OpenMpi, TheBindingAsText) {
  cpu_set_t before;
  cpu_set_t one;
  const int cpu = sched_getcpu();
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_getaffinity(0, sizeof before, &before);
  sched_setaffinity(0, sizeof one, &one);
  char texts[3][OMPI_AFFINITY_STRING_MAX];
  OMPI_Affinity_str(OMPI_AFFINITY_RSRC_STRING_FMT, texts[0], texts[1], texts[2]);
  sched_setaffinity(0, sizeof before, &before);
  EXPECT_EQ(texts[1], text("CPUs ", cpu));
}

TEST(OpenMpi, ASessionKeepsItsHints) {
  const Session session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
  MPI_Session_set_info(session, make_info("thread_level", "MPI_THREAD_SINGLE"));
  EXPECT_EQ(info_value(Info(ask(MPI_Session_get_info, session)), "thread_level"), "MPI_THREAD_MULTIPLE");
}

#endif

}  // namespace
}  // namespace skua::test
