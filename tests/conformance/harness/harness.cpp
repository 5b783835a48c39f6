#include "tests/conformance/harness/harness.hpp"

#include <fstream>
#include <numeric>

namespace skua::test {
namespace {

// Odd lengths, so that blocks straddle every chunk that the library cuts a message into.
constexpr Spread strided_spread{37, 45};

Type strided_type(int size) {
  const int block = strided_spread.block;
  const int blocks = size / block;
  const Type body(ask(MPI_Type_vector, blocks, block, strided_spread.stride, MPI_BYTE));
  const int lengths[] = {1, size % block};
  const MPI_Aint places[] = {0, blocks * strided_spread.stride};
  const MPI_Datatype types[] = {body, MPI_BYTE};
  return committed(ask(MPI_Type_create_struct, 2, lengths, places, types));
}

}  // namespace

int world_rank() { return ask(MPI_Comm_rank, MPI_COMM_WORLD); }
int world_size() { return ask(MPI_Comm_size, MPI_COMM_WORLD); }
bool all_share_memory() {
  const char* transport = std::getenv("SKUA_TRANSPORT");
  return all_on_one_node() && (transport == nullptr || transport == std::string("auto"));
}

bool all_on_one_node() { return std::ssize(ranks_on_this_node()) == world_size(); }

Ints ranks_on_this_node() {
  using Name = std::array<char, MPI_MAX_PROCESSOR_NAME>;
  Name own{};
  ask(MPI_Get_processor_name, own.data());
  std::vector<Name> names(world_size());
  MPI_Allgather(own.data(), sizeof own, MPI_CHAR, names.data(), sizeof own, MPI_CHAR, MPI_COMM_WORLD);
  Ints ranks = first_integers(world_size());
  std::erase_if(ranks, [&](int rank) { return names[rank] != own; });
  return ranks;
}

int next_rank() { return (world_rank() + 1) % world_size(); }
int previous_rank() { return (world_rank() + world_size() - 1) % world_size(); }

Ints first_integers(int count) {
  Ints integers(count);
  std::iota(integers.begin(), integers.end(), 0);
  return integers;
}

Ints world_ranks(MPI_Group group) {
  const Group world(ask(MPI_Comm_group, MPI_COMM_WORLD));
  const Ints ranks = first_integers(ask(MPI_Group_size, group));
  Ints translated(ranks.size());
  MPI_Group_translate_ranks(group, ranks.size(), ranks.data(), world, translated.data());
  return translated;
}

Ints peer_world_ranks(MPI_Comm comm) {
  return world_ranks(
      Group(ask(ask(MPI_Comm_test_inter, comm) ? MPI_Comm_remote_group : MPI_Comm_group, comm)));
}

Comm duplicate_world() { return Comm(ask(MPI_Comm_dup, MPI_COMM_WORLD)); }

Comm world_with_errors_returned() {
  Comm comm = duplicate_world();
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return comm;
}

Comm reversed_world() { return Comm(ask(MPI_Comm_split, MPI_COMM_WORLD, 0, -world_rank())); }

Comm uneven_intercommunicator() {
  const int low_size = (world_size() + 2) / 3;
  const bool low = world_rank() < low_size;
  const Comm side(ask(MPI_Comm_split, MPI_COMM_WORLD, low, 0));
  return Comm(ask(MPI_Intercomm_create, side, 0, MPI_COMM_WORLD, low ? low_size : 0, 77));
}

Comm world_of_session(MPI_Session session) {
  const Group group(ask(MPI_Group_from_session_pset, session, "mpi://WORLD"));
  return Comm(ask(MPI_Comm_create_from_group, group, "conformance", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
}

Type committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return Type(type);
}

std::string info_value(MPI_Info info, const char* key) {
  char value[MPI_MAX_INFO_VAL + 1];
  int length = sizeof value;
  return ask(MPI_Info_get_string, info, key, &length, value) ? value : "(absent)";
}

Info make_info(const char* key, const char* value) {
  Info info(ask(MPI_Info_create));
  MPI_Info_set(info, key, value);
  return info;
}

int error_class(int code) { return ask(MPI_Error_class, code); }

std::string error_string(int code) {
  char message[MPI_MAX_ERROR_STRING];
  const int length = ask(MPI_Error_string, code, message);
  return {message, message + length};
}

testing::AssertionResult is_refusal(int code, int expected_class, const std::string& mention) {
  const std::string message = error_string(code);
  const bool is_right = error_class(code) == expected_class && message.find(mention) != std::string::npos;
  return testing::AssertionResult(is_right) << "class " << error_class(code) << ": " << message;
}

void send_int(int value, int destination, int tag, MPI_Comm comm) {
  MPI_Send(&value, 1, MPI_INT, destination, tag, comm);
}

int receive_int(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  int value = -1;
  MPI_Recv(&value, 1, MPI_INT, source, tag, comm, status);
  return value;
}

int reduce_int(int value, MPI_Op op, MPI_Comm comm) {
  int result = -1;
  MPI_Allreduce(&value, &result, 1, MPI_INT, op, comm);
  return result;
}

MPI_Status wait_for(MPI_Request& request) { return ask(MPI_Wait, &request); }

void wait_for(Requests& requests) {
  EXPECT_EQ(MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE), MPI_SUCCESS);
}

bool is_complete(MPI_Request request) {
  int flag = 0;
  MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
  return flag != 0;
}

void expect_usable(MPI_Comm comm) {
  const Ints peers = peer_world_ranks(comm);
  const int self = world_rank();
  Ints gathered(peers.size(), -1);
  MPI_Allgather(&self, 1, MPI_INT, gathered.data(), 1, MPI_INT, comm);
  EXPECT_EQ(gathered, peers);

  Ints received(peers.size(), -1);
  Requests requests;
  for (const int peer : first_integers(peers.size())) {
    requests.push_back(ask(MPI_Irecv, &received[peer], 1, MPI_INT, peer, 9, comm));
    requests.push_back(ask(MPI_Isend, &self, 1, MPI_INT, peer, 9, comm));
  }
  wait_for(requests);
  EXPECT_EQ(received, peers);
}

long process_memory(const char* file, const std::string& field) {
  std::ifstream stream(std::string("/proc/self/") + file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(field)) return std::stol(line.substr(field.size())) * KiB;
  }
  ADD_FAILURE() << "/proc/self/" << file << " has no " << field;
  return 0;
}

Payload::Payload(int size, Shape shape)
    : Memory(size, shape == Shape::strided ? strided_spread : Spread{}),
      type_(shape == Shape::strided ? strided_type(size) : Type()) {}

Payload::Payload(const Bytes& contents, Shape shape) : Payload(contents.size(), shape) { write(contents); }

MPI_Request Payload::start_send(int destination, int tag, MPI_Comm comm) const {
  return ask(MPI_Isend, data(), count(), type(), destination, tag, comm);
}

MPI_Request Payload::start_receive(int source, int tag, MPI_Comm comm) {
  return ask(MPI_Irecv, data(), count(), type(), source, tag, comm);
}

testing::AssertionResult describes(const MPI_Status& status, int source, int tag, int size) {
  const int actual_size = ask(MPI_Get_count, &status, MPI_BYTE);
  if (status.MPI_SOURCE == source && status.MPI_TAG == tag && actual_size == size) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "source " << status.MPI_SOURCE << ", tag " << status.MPI_TAG
                                     << " and " << actual_size << " bytes instead of " << source << ", "
                                     << tag << " and " << size;
}

}  // namespace skua::test
