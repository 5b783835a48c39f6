#pragma once

#include "mpi/coll/node/turn.hpp"
#include "mpi/coll/offload/slot.hpp"
#include "mpi/coll/placement.hpp"
#include "mpi/p2p/transfers.hpp"

namespace skua::coll {

// What the collectives share that all ranks start in one order.
struct Series {
  node::BoardSlot board;
  offload::Slot offload;
};

// One run of a collective, as its algorithm sees it. It is the first parameter of every algorithm.
// A call may also be for some of the communicator's ranks, which it then numbers from 0.
struct Call {
  static constexpr int tag_limit = 1 << 30;

  Schedule& schedule;
  p2p::Port& port;
  int tag;
  int rank;
  // The number of ranks that the call reaches: the remote group's on an intercommunicator.
  int size;
  // Whether they are on several nodes.
  bool is_far = false;
  // Of the local group. Null if that is on one node, or the call is for some of it.
  const Placement* placement = nullptr;
  // Null unless the ranks on this node can share a board.
  node::BoardSlot* board_slot = nullptr;
  // Null on an intracommunicator.
  p2p::Port* local_port = nullptr;
  // Null in a stage of a collective.
  Series* series = nullptr;
  // The communicator's ranks that the call's stand for, or null if they are the same.
  const int* members = nullptr;
  // A rank of the communicator that takes the place of one of those.
  struct StandIn {
    int member = undefined;
    int rank = undefined;
  } stand_in{};

  operator Schedule&() const { return schedule; }

  // The communicator's rank for one of the call's.
  int peer(int member) const {
    return members == nullptr ? member : member == stand_in.member ? stand_in.rank : members[member];
  }
  // The ranks as a ring. `steps` lies between -size and size.
  int ahead(int steps) const { return (rank + steps + size) % size; }
  int distance(int from, int to) const { return (to - from + size) % size; }

  bool is_inter() const { return local_port != nullptr; }
  bool is_pair() const { return size == 2 && !is_inter(); }
  // The part of an intercommunicator's collective that stays within the local group.
  Call local() const {
    return {schedule, *local_port, tag, rank, local_port->peers().size(), placement != nullptr, placement};
  }

  int ranks_on_node() const {
    return placement == nullptr ? size : static_cast<int>(placement->ranks_on(placement->own_node()).size());
  }
  Call within_node() const;
  // For messages that ranks which disagree on the call must not take for its data.
  Call aside() const;

  // The rest need a placement.

  // Each node has a leader: the root on its node, and otherwise the first rank. `root` may be every_rank.
  int place_of_leader(int root) const;
  Call among_leaders(int root) const;
  // For the ranks in this one's place, if all nodes have it.
  Call among_counterparts() const;
  Call in_node_order() const;

  // For messages that name the communicator's ranks. Algorithms use Messages.
  p2p::Transfers transfers() const { return {schedule, port, tag}; }
  template <class Condition>
  auto until(Condition condition) const {
    return schedule.until(condition);
  }

 private:
  Call among(std::span<const int> ranks, int own, bool are_far) const;
};

// p2p::Transfers between the ranks of a call.
class Messages {
 public:
  explicit Messages(const Call& call) : call_(call), transfers_(call.transfers()) {}

  void send(const Buffer& buffer, int destination, bool is_all = false) {
    transfers_.send(buffer, call_.peer(destination), is_all);
  }
  void receive(const Buffer& buffer, int source) { transfers_.receive(buffer, call_.peer(source)); }
  void receive_last(const Buffer& buffer, int source) { transfers_.receive_last(buffer, call_.peer(source)); }
  // For the operands of a reduction, whose missing bytes would give a wrong result.
  void expect_whole_messages() { transfers_.expect_whole_messages(); }
  auto done() { return transfers_.done(); }

 private:
  const Call& call_;
  p2p::Transfers transfers_;
};

// Whether so many ranks may each send straight to any other, across nodes.
bool are_few(int ranks);

[[gnu::cold]] void defer_truncation(const Call& call, std::size_t bytes, std::size_t room);

// The bytes of a block that fit `room`. Any more are reported as MPI_ERR_TRUNCATE when the call ends.
inline std::size_t fit(const Call& call, std::size_t bytes, std::size_t room) {
  if (bytes > room) defer_truncation(call, bytes, room);
  return std::min(bytes, room);
}

// What a rank sends to itself.
inline void copy_own_block(const Call& call, const Buffer& from, const Buffer& to) {
  const std::size_t bytes = fit(call, from.bytes(), to.bytes());
  from.is_plain() && to.is_plain() ? copy_bytes(to.data(), from.data(), bytes) : copy(from, to, bytes);
}

}  // namespace skua::coll
