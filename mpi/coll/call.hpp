#pragma once

#include <optional>

#include "mpi/coll/node/turn.hpp"
#include "mpi/p2p/transfers.hpp"

namespace skua::coll {

// One run of a collective, as its algorithm sees it. It is the first parameter of every algorithm.
struct Call {
  Schedule& schedule;
  p2p::Port& port;
  int tag;
  int rank;
  // The number of ranks that `port` reaches: the remote group's on an intercommunicator.
  int size;
  // Null unless the ranks can share a board.
  node::BoardSlot* board_slot = nullptr;
  // Null on an intracommunicator.
  p2p::Port* local_port = nullptr;

  operator Schedule&() const { return schedule; }

  bool is_inter() const { return local_port != nullptr; }
  // The part of an intercommunicator's collective that stays within the local group.
  Call local() const { return {schedule, *local_port, tag, rank, local_port->peers().size()}; }

  p2p::Transfers transfers() const { return {schedule, port, tag}; }
  template <class Condition>
  auto until(Condition condition) const {
    return schedule.until(condition);
  }
};

// A communicator's state for collectives. Members need the lane's lock.
class Team : public Extension {
 public:
  explicit Team(const Communicator& comm);

  static Team& of(Communicator& comm) {
    if (!comm.collectives) [[unlikely]]
      comm.collectives = std::make_unique<Team>(comm);
    return static_cast<Team&>(*comm.collectives);
  }

  // All ranks start collectives in the same order, so counting gives them the same tag.
  Call next_call(Schedule& schedule) { return make_call(schedule, calls_++ % tag_range, board_slot_); }
  // So says the standard of all forms together. But programs such as mpi4py interleave blocking and
  // nonblocking ones differently on each rank, which other MPIs allow, so those are counted apart.
  Call nonblocking_call(Schedule& schedule) {
    return make_call(schedule, 2 * tag_range + nonblocking_calls_++ % tag_range, nonblocking_slot_);
  }
  // Ranks may start persistent collectives in different orders, so each has a tag and a board to itself.
  Call persistent_call(Schedule& schedule, node::BoardSlot& own_slot) {
    return make_call(schedule, tag_range + persistent_calls_++ % tag_range, own_slot);
  }

 private:
  static constexpr unsigned tag_range = 1U << 29;

  Call make_call(Schedule& schedule, unsigned tag, node::BoardSlot& slot) {
    return {schedule,
            port_,
            static_cast<int>(tag),
            port_.rank(),
            size_,
            can_share_board_ ? &slot : nullptr,
            local_port_ ? &*local_port_ : nullptr};
  }

  p2p::Port port_;
  std::optional<p2p::Port> local_port_;
  int size_;
  bool can_share_board_;
  unsigned calls_ = 0;
  unsigned persistent_calls_ = 0;
  node::BoardSlot board_slot_;
  unsigned nonblocking_calls_ = 0;
  node::BoardSlot nonblocking_slot_;
};

// The bytes of a block that fit `room`. Any more are reported as MPI_ERR_TRUNCATE when the call ends.
std::size_t fit(const Call& call, std::size_t bytes, std::size_t room);
// What a rank sends to itself.
void copy_own_block(const Call& call, const Buffer& from, const Buffer& to);

}  // namespace skua::coll
