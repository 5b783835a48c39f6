#pragma once

// What every conformance test uses. Calls go unchecked, because MPI's default error handler ends the job.

#include <gtest/gtest.h>
#include <mpi.h>

#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tests/conformance/harness/memory.hpp"

namespace skua::test {

// Calls a function whose last parameter is its result: ask(MPI_Comm_size, comm).
template <class... Parameters, class... Arguments>
auto ask(int (*function)(Parameters...), Arguments&&... arguments) {
  std::remove_pointer_t<std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>> result{};
  EXPECT_EQ(function(std::forward<Arguments>(arguments)..., &result), MPI_SUCCESS);
  return result;
}

// A handle that is freed at the end of its scope, unless it is null.
template <class Handle, int (*free)(Handle*), Handle (*null)()>
class Owned {
 public:
  explicit Owned(Handle handle = null()) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, null())) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != null()) free(&handle_);
  }

  operator Handle() const { return handle_; }
  Handle get() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Handle handle_;
};

inline MPI_Comm null_comm() { return MPI_COMM_NULL; }
inline MPI_Datatype null_type() { return MPI_DATATYPE_NULL; }
inline MPI_Errhandler null_errhandler() { return MPI_ERRHANDLER_NULL; }
inline MPI_Group null_group() { return MPI_GROUP_NULL; }
inline MPI_Info null_info() { return MPI_INFO_NULL; }
inline MPI_Op null_op() { return MPI_OP_NULL; }
inline MPI_Session null_session() { return MPI_SESSION_NULL; }

using Comm = Owned<MPI_Comm, MPI_Comm_free, null_comm>;
using Type = Owned<MPI_Datatype, MPI_Type_free, null_type>;
using Errhandler = Owned<MPI_Errhandler, MPI_Errhandler_free, null_errhandler>;
using Group = Owned<MPI_Group, MPI_Group_free, null_group>;
using Info = Owned<MPI_Info, MPI_Info_free, null_info>;
using Op = Owned<MPI_Op, MPI_Op_free, null_op>;
using Session = Owned<MPI_Session, MPI_Session_finalize, null_session>;

using Ints = std::vector<int>;
using Requests = std::vector<MPI_Request>;

int world_rank();
int world_size();

// These three are collective. Ranks on one node share no memory if they are told to use a network.
Ints ranks_on_this_node();
bool all_on_one_node();
bool all_share_memory();

// The neighbours in a ring of all ranks. On one rank, both are that rank itself.
int next_rank();
int previous_rank();

// 0, 1, ..., count - 1.
Ints first_integers(int count);

// The ranks in MPI_COMM_WORLD of a group's members, and of those that a communicator's ranks address.
Ints world_ranks(MPI_Group group);
Ints peer_world_ranks(MPI_Comm comm);

Comm duplicate_world();
Comm world_with_errors_returned();
Comm reversed_world();
// Joins the lowest third of the ranks to the others. It needs two ranks.
Comm uneven_intercommunicator();
// All ranks, reached without MPI_COMM_WORLD.
Comm world_of_session(MPI_Session session);

Type committed(MPI_Datatype type);

// The value of a key, or "(absent)".
std::string info_value(MPI_Info info, const char* key);
Info make_info(const char* key, const char* value);

int error_class(int code);
std::string error_string(int code);
// Checks a call's error class, and that its message names the cause.
testing::AssertionResult is_refusal(int code, int expected_class, const std::string& mention);

void send_int(int value, int destination, int tag, MPI_Comm comm = MPI_COMM_WORLD);
int receive_int(int source, int tag, MPI_Comm comm = MPI_COMM_WORLD, MPI_Status* status = MPI_STATUS_IGNORE);
int reduce_int(int value, MPI_Op op, MPI_Comm comm = MPI_COMM_WORLD);
MPI_Status wait_for(MPI_Request& request);
void wait_for(Requests& requests);
bool is_complete(MPI_Request request);

// Checks that a collective and point-to-point messages reach the right members.
void expect_usable(MPI_Comm comm);

// A figure of /proc/self/status or /proc/self/smaps_rollup, such as "Pss:", in bytes.
long process_memory(const char* file, const std::string& field);

// Message sizes in bytes on both sides of the library's changes of protocol.
inline constexpr int message_sizes[] = {
    0, 1, 40, 41, 48, 49, 4 * KiB, 32 * KiB, 64 * KiB - 1, 64 * KiB, 64 * KiB + 1, MiB + 3, 3 * MiB + 4321};
// One size for each protocol.
inline constexpr int protocol_sizes[] = {24, 3000, 50 * KiB, 300 * KiB + 1};

enum class Shape { dense, strided };

// A number of bytes in test memory, with the count and datatype that describe them.
class Payload : public Memory {
 public:
  explicit Payload(int size, Shape shape = Shape::dense);
  explicit Payload(const Bytes& contents, Shape shape = Shape::dense);

  int count() const { return type_ == MPI_DATATYPE_NULL ? static_cast<int>(size()) : 1; }
  MPI_Datatype type() const { return type_ == MPI_DATATYPE_NULL ? MPI_BYTE : type_.get(); }

  MPI_Request start_send(int destination, int tag, MPI_Comm comm = MPI_COMM_WORLD) const;
  MPI_Request start_receive(int source, int tag, MPI_Comm comm = MPI_COMM_WORLD);

 private:
  Type type_;
};

// Checks the source, tag and size in bytes of a received or probed message.
testing::AssertionResult describes(const MPI_Status& status, int source, int tag, int size);

template <class... Pieces>
std::string text(const Pieces&... pieces) {
  return (testing::Message() << ... << pieces).GetString();
}

}  // namespace skua::test

#define REQUIRE_ONE_NODE() \
  if (!skua::test::all_on_one_node()) GTEST_SKIP() << "needs all ranks on one node"

#define REQUIRE_RANKS(count) \
  if (skua::test::world_size() < (count)) GTEST_SKIP() << "needs " << (count) << " ranks"
