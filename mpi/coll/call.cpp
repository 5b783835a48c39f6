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

Call Call::aside() const {
  Call other = *this;
  other.tag += tag_limit;
  return other;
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

void defer_truncation(const Call& call, std::size_t bytes, std::size_t room) {
  call.schedule.defer(
      Error(ErrorClass::truncate, concat(bytes, " bytes are sent, but the receive buffer holds ", room)));
}

}  // namespace skua::coll
