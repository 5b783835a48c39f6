#include "mpi/coll/placement.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "mpi/core/runtime.hpp"
#include "transport/processes.hpp"

namespace skua::coll {
namespace {

constinit std::mutex mutex;
auto& placements = *new std::unordered_map<const Group*, std::weak_ptr<const Placement>>;

}  // namespace

bool Placement::is_on_this_node(const Group& group) {
  const std::uint64_t here = transport::node_of(runtime::self());
  return std::ranges::all_of(group.members(), [&](ProcessId id) { return transport::node_of(id) == here; });
}

std::shared_ptr<const Placement> Placement::of(const Group& group, int own_rank) {
  if (is_on_this_node(group)) return nullptr;
  const std::lock_guard lock(mutex);
  std::weak_ptr<const Placement>& known = placements[&group];
  std::shared_ptr<const Placement> placement = known.lock();
  if (!placement) known = placement = std::make_shared<Placement>(group, own_rank);
  return placement;
}

Placement::Placement(const Group& group, int own_rank)
    : group_(&group), node_of_(group.size()), order_(group.size()) {
  std::unordered_map<std::uint64_t, int> numbers;
  std::vector<int> sizes;
  for (int rank = 0; rank < group.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(transport::node_of(group.process(rank)), nodes());
    if (is_new) {
      leaders_.push_back(rank);
      sizes.push_back(0);
    }
    ++sizes[node_of_[rank] = entry->second];
  }
  starts_.resize(nodes() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
  std::vector<int> next = starts_;
  for (int rank = 0; rank < group.size(); ++rank) order_[next[node_of_[rank]]++] = rank;

  own_node_ = node_of(own_rank);
  own_place_ = place_of(own_rank);
  smallest_ = std::ranges::min(sizes);
  largest_ = std::ranges::max(sizes);
  is_consecutive_ = std::ranges::is_sorted(order_);
  for (int node = 0; own_place_ < smallest_ && node < nodes(); ++node)
    counterparts_.push_back(ranks_on(node)[own_place_]);
}

Placement::~Placement() {
  const std::lock_guard lock(mutex);
  // Another thread may have made the group a new one already.
  const auto entry = placements.find(group_.get());
  if (entry != placements.end() && entry->second.expired()) placements.erase(entry);
}

int Placement::place_of(int rank) const {
  const std::span<const int> neighbours = ranks_on(node_of(rank));
  return static_cast<int>(std::ranges::lower_bound(neighbours, rank) - neighbours.begin());
}

}  // namespace skua::coll
