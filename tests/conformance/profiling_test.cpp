// A tool that defines MPI_ names sees each of the program's calls once, and none of the library's own.

#include <map>

#include "tests/conformance/harness/harness.hpp"

namespace {

using CallCounts = std::map<std::string, int>;
CallCounts calls;

}  // namespace

#define INTERPOSE(name, parameters, arguments)                          \
  extern "C" [[gnu::visibility("default")]] int MPI_##name parameters { \
    ++calls[#name];                                                     \
    return PMPI_##name arguments;                                       \
  }

INTERPOSE(Send, (const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm),
          (data, count, type, to, tag, comm))
INTERPOSE(Irecv,
          (void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request),
          (data, count, type, from, tag, comm, request))
INTERPOSE(Wait, (MPI_Request * request, MPI_Status* status), (request, status))
INTERPOSE(Allreduce, (const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
          (in, out, count, type, op, comm))
INTERPOSE(Barrier, (MPI_Comm comm), (comm))
INTERPOSE(Comm_dup, (MPI_Comm comm, MPI_Comm* copy), (comm, copy))
INTERPOSE(Comm_size, (MPI_Comm comm, int* size), (comm, size))

namespace skua::test {
namespace {

TEST(Profiling, EachCallIsSeenExactlyOnce) {
  const int next = next_rank();
  const int ranks = world_size();
  calls.clear();
  const Comm comm = duplicate_world();
  int value = 0;
  MPI_Request receive = ask(MPI_Irecv, &value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm);
  send_int(1, next, 0, comm);
  wait_for(receive);
  EXPECT_EQ(reduce_int(value, MPI_SUM, comm), ranks);
  EXPECT_EQ(calls, (CallCounts{{"Comm_dup", 1}, {"Irecv", 1}, {"Send", 1}, {"Wait", 1}, {"Allreduce", 1}}));
}

TEST(Profiling, OtherCallsAndPmpiCallsAreNotSeen) {
  const int next = next_rank();
  calls.clear();
  int value = 1;
  PMPI_Barrier(MPI_COMM_WORLD);
  MPI_Allreduce_c(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const Comm split = reversed_world();
  EXPECT_EQ(calls, CallCounts());
}

}  // namespace
}  // namespace skua::test
