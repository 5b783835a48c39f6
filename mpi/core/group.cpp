#include "mpi/core/group.hpp"

#include <algorithm>
#include <bit>

#include "mpi/base/error.hpp"
#include "transport/processes.hpp"

namespace skua {
namespace {

// Predefined objects exist from load time, so that their handles work before any other call.
[[maybe_unused]] const Group& empty_at_load = Group::empty();

std::vector<ProcessId> filter(const Group& group, const Group& other, bool in_other) {
  std::vector<ProcessId> kept;
  for (const ProcessId process : group.members()) {
    if (other.contains(process) == in_other) kept.push_back(process);
  }
  return kept;
}

}  // namespace

Group::Group(std::vector<ProcessId> members, HandleIndex session)
    : members_(std::move(members)), session_(session), guests_(transport::guests_among(members_)) {
  const auto is_gap = [](ProcessId left, ProcessId right) { return right != left + 1; };
  if (std::adjacent_find(members_.begin(), members_.end(), is_gap) == members_.end()) return;
  slots_.assign(std::bit_ceil(2 * members_.size()), undefined);
  for (int rank = 0; rank < size(); ++rank) slots_[slot_of(members_[rank])] = rank;
}

Group& Group::empty() {
  static Group& group = *new Group(Predefined{1});
  return group;
}

Ref<Group> Group::of(std::vector<ProcessId> members, HandleIndex session) {
  if (members.empty()) return empty();
  return make_ref<Group>(std::move(members), session);
}

// The slot that holds the process's rank, or else the free one where it belongs.
std::size_t Group::slot_of(ProcessId process) const {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = (static_cast<std::uint64_t>(process) * golden_ratio) >> std::countl_zero(mask);
  while (slots_[slot] != undefined && members_[slots_[slot]] != process) slot = (slot + 1) & mask;
  return slot;
}

int Group::rank_of(ProcessId process) const {
  if (!slots_.empty()) return slots_[slot_of(process)];
  if (members_.empty() || process < members_.front() || process > members_.back()) return undefined;
  return process - members_.front();
}

void Group::check_rank(int rank) const {
  if (members_.empty()) fail(ErrorClass::rank, "rank ", rank, " is named, but the group is empty");
  if (rank < 0 || rank >= size()) {
    fail(ErrorClass::rank, "rank ", rank, " is named, but the group has ranks 0 to ", size() - 1);
  }
}

Similarity Group::compare(const Group& other) const {
  if (members_ == other.members_) return Similarity::identical;
  const bool same_set = size() == other.size() && filter(*this, other, false).empty();
  return same_set ? Similarity::similar : Similarity::unequal;
}

int Group::translate(int rank, const Group& other) const {
  if (rank == proc_null) return proc_null;
  check_rank(rank);
  return other.rank_of(process(rank));
}

Ref<Group> Group::unite(const Group& other) const {
  std::vector<ProcessId> added = filter(other, *this, false);
  added.insert(added.begin(), members_.begin(), members_.end());
  return of(std::move(added), std::max(session_, other.session_));
}

Ref<Group> Group::intersect(const Group& other) const { return of(filter(*this, other, true), session_); }

Ref<Group> Group::subtract(const Group& other) const { return of(filter(*this, other, false), session_); }

Ref<Group> Group::include(std::span<const int> ranks) const {
  std::vector<bool> seen(members_.size());
  std::vector<ProcessId> chosen;
  for (const int rank : ranks) {
    check_rank(rank);
    if (seen[rank]) fail(ErrorClass::rank, "rank ", rank, " is named twice, but ranks must be distinct");
    seen[rank] = true;
    chosen.push_back(process(rank));
  }
  return of(std::move(chosen), session_);
}

Ref<Group> Group::exclude(std::span<const int> ranks) const { return subtract(*include(ranks)); }

std::vector<int> Group::expand(std::span<const Range> ranges) const {
  std::vector<int> ranks;
  for (const auto [first, last, stride] : ranges) {
    const std::int64_t distance = std::int64_t{last} - first;
    if (stride == 0 || distance * stride < 0) {
      fail(ErrorClass::arg, "a stride of ", stride, " does not lead from rank ", first, " to rank ", last);
    }
    for (std::int64_t step = 0; step <= distance / stride; ++step) {
      const auto rank = static_cast<int>(first + step * stride);
      check_rank(rank);
      // One rank more than the group has proves a repeat, which include() then names.
      if (ranks.size() > members_.size()) return ranks;
      ranks.push_back(rank);
    }
  }
  return ranks;
}

}  // namespace skua
