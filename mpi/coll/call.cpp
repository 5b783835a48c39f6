#include "mpi/coll/call.hpp"

#include "mpi/base/parameters.hpp"

namespace skua::coll {

Call Call::among(std::span<const int> ranks, int own, bool are_far) const {
  return {.schedule = schedule,
          .port = port,
          .tag = tag,
          .rank = own,
          .size = static_cast<int>(ranks.size()),
          .is_far = are_far,
          .members = ranks.data()};
}

Call Call::within_node() const {
  if (placement == nullptr) return *this;
  return among(placement->ranks_on(placement->own_node()), placement->own_place(), false);
}

int Call::place_of_leader(int root) const {
  return root >= 0 && placement->node_of(root) == placement->own_node() ? placement->place_of(root) : 0;
}

Call Call::among_leaders(int root) const {
  Call leaders = among(placement->leaders(), placement->own_node(), true);
  if (root >= 0) leaders.stand_in = {placement->node_of(root), root};
  return leaders;
}

Call Call::among_counterparts() const {
  return among(placement->counterparts(), placement->own_node(), true);
}

Call Call::in_node_order() const {
  return among(placement->order(), placement->start(placement->own_node()) + placement->own_place(), true);
}

bool are_few(int ranks) { return ranks <= *parameters().coll_direct_ranks; }

Team::Team(const Communicator& comm)
    : port_(comm, Traffic::collective),
      size_(comm.remote_size()),
      placement_(Placement::of(comm.group(), comm.rank())),
      is_far_(placement_ || (comm.is_inter() && !Placement::is_on_this_node(comm.remote_group()))),
      can_share_board_(!comm.is_inter() &&
                       (placement_ ? placement_->ranks_on(placement_->own_node()).size() > 1 : size_ > 1)) {
  if (comm.is_inter()) local_port_.emplace(comm, Traffic::local_collective);
}

Team& Team::gather(Communicator& comm) {
  ExtensionSlot& slot = comm.health.is_broken() ? comm.health.broken_collectives() : comm.collectives;
  if (!slot) slot = std::make_unique<Team>(comm);
  return static_cast<Team&>(*slot);
}

void Team::seal() {
  port_.seal();
  if (local_port_) local_port_->seal();
}

std::size_t fit(const Call& call, std::size_t bytes, std::size_t room) {
  if (bytes <= room) return bytes;
  call.schedule.defer(
      Error(ErrorClass::truncate, concat(bytes, " bytes are sent, but the receive buffer holds ", room)));
  return room;
}

void copy_own_block(const Call& call, const Buffer& from, const Buffer& to) {
  const std::size_t bytes = fit(call, from.bytes(), to.bytes());
  if (from.is_plain() && to.is_plain()) return copy_bytes(to.data(), from.data(), bytes);
  copy(from, to, bytes);
}

}  // namespace skua::coll
