#include "mpi/core/communicator.hpp"

#include <algorithm>
#include <array>

#include "mpi/base/events.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/core/lane.hpp"
#include "mpi/core/memory_kinds.hpp"
#include "mpi/core/runtime.hpp"
#include "transport/connection.hpp"

namespace skua {
namespace {

// The standard's hints for communicators. They are promises by the program, so keeping them is all it takes.
constexpr std::array assertions{"mpi_assert_no_any_tag", "mpi_assert_no_any_source",
                                "mpi_assert_exact_length", "mpi_assert_allow_overtaking",
                                "mpi_assert_strict_persistent_collective_ordering"};

// Keeps the way of waiting in step with the guests that come and go.
class Hosting : public Extension {
 public:
  explicit Hosting(transport::Guests guests) : connection_(std::move(guests)) { Backoff::adapt_to_node(); }
  ~Hosting() override {
    connection_.reset();
    Backoff::adapt_to_node();
  }

 private:
  std::optional<transport::Connection> connection_;
};

}  // namespace

Communicator::Communicator(const Plan& plan) { adopt(plan); }

Communicator::Communicator(Predefined predefined, const Plan& plan) : Object(predefined) { adopt(plan); }

Communicator::~Communicator() { notify(Event::communicator_freed, 0, context_, size(), rank_); }

void Communicator::adopt(const Plan& plan) {
  inter_ = static_cast<bool>(plan.remote_group);
  group_ = plan.group;
  remote_group_ = inter_ ? plan.remote_group : plan.group;
  rank_ = group_->rank_of(runtime::self());
  remote_size_ = remote_group_->size();
  context_ = plan.seed * static_cast<ContextId>(Traffic::kinds);
  lane_ = &Lane::at(plan.lane % transport::common_lanes(group_->members(), remote_group_->members()));
  transport::Guests guests = group_->guests();
  if (inter_) guests.insert(guests.end(), remote_group_->guests().begin(), remote_group_->guests().end());
  if (!guests.empty()) guests_ = std::make_unique<Hosting>(std::move(guests));
  notify(Event::communicator_created, 0, context_, size(), rank_);
}

Communicator::Plan Communicator::plan_child(Ref<Group> group, Ref<Group> remote_group) {
  if (faults::any()) {
    // The members of a broken communicator may differ in their counts.
    const Guard guard(lane_->mutex);
    health.is_revoked();
    health.throw_if_broken();
  }
  ++children_;
  // Siblings take the lanes in turn, because a communicator for each thread is the usual pattern.
  const auto lane = static_cast<int>((lane_->index() + children_) % INT32_MAX);
  return {std::move(group), std::move(remote_group), mix(context_, children_), lane};
}

void Communicator::drop_members(const Group& lost) {
  group_ = group_->subtract(lost);
  remote_group_ = inter_ ? remote_group_->subtract(lost) : group_;
  rank_ = group_->rank_of(runtime::self());
  remote_size_ = remote_group_->size();
}

Similarity Communicator::compare(const Communicator& other) const {
  if (this == &other) return Similarity::identical;
  if (inter_ != other.inter_) return Similarity::unequal;
  return std::max(
      {Similarity::congruent, group_->compare(*other.group_), remote_group_->compare(*other.remote_group_)});
}

Ref<Info> Communicator::info() const {
  Ref<Info> hints = make_ref<Info>();
  for (const char* key : assertions) hints->set(key, "false");
  if (hints_) hints->merge(*hints_);
  memory_kinds::describe(*group_, *hints);
  return hints;
}

void Communicator::set_info(const Info& hints) {
  if (hints.size() == 0) return;
  if (!hints_) hints_ = make_ref<Info>();
  for (const char* key : assertions) {
    const std::optional<std::string> value = hints.get(key);
    if (value == "true" || value == "false") hints_->set(key, *value);
  }
  memory_kinds::keep_assertion(hints, *hints_);
}

}  // namespace skua
