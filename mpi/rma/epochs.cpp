// What all epochs share, and the two kinds with an active target.

#include <algorithm>

#include "mpi/coll/collectives.hpp"
#include "mpi/rma/window.hpp"

namespace skua::rma {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

bool is_attempt(Signal signal) { return signal == Signal::try_shared || signal == Signal::try_exclusive; }

}  // namespace

void Window::require_no_epoch() const {
  if (epoch_.load(relaxed) > Epoch::fence_offered) fail_in_epoch();
}

void Window::fail_in_epoch() const {
  const Epoch epoch = epoch_;
  fail(ErrorClass::rma_sync, "the window is in an access epoch, which ",
       epoch == Epoch::fence   ? "MPI_Win_fence"
       : epoch == Epoch::start ? "MPI_Win_complete"
       : epoch == Epoch::lock  ? "MPI_Win_unlock"
                               : "MPI_Win_unlock_all",
       " must end first");
}

void Window::fail_not_locked(int rank) const {
  fail(ErrorClass::rma_sync, rank == any_source ? "no rank is" : concat("rank ", rank, " is not"),
       " locked; this call needs MPI_Win_lock or MPI_Win_lock_all");
}

void Window::make_progress() {
  const Guard guard(lane().mutex);
  lane().test([] { return false; }, &comm_->health);
}

void Window::check_health() const {
  const Guard guard(lane().mutex);
  lane().heed_faults();
  comm_->health.throw_collective_fault();
}

// Signals

bool Window::signal(int rank, Signal signal) {
  const Member& member = members_[rank];
  if (member.control != nullptr) [[likely]]
    return signal_directly(member, signal, comm_->rank());
  if (is_attempt(signal)) return messenger_.ask(rank, signal);
  messenger_.tell(rank, signal);
  return true;
}

void Window::signal_after_operations(int rank, Signal last) {
  if (messenger_.is_in_use() && messenger_.is_ahead_of(rank)) return messenger_.tell(rank, last);
  signal(rank, last);
}

bool Window::signal_directly(const Member& member, Signal signal, int from) {
  const bool granted = member.control->apply(signal, from);
  if (signal == Signal::posted || signal == Signal::completed) {
    member.alarm->wake();
  } else if (!is_attempt(signal) && member.control->lock_waiters.load(relaxed) != 0) {
    wake_all();
  }
  return granted;
}

bool Window::serve(Signal signal, int from) {
  if (signal == Signal::served) return members_[from].control->apply(signal, from);
  return signal_directly(members_[comm_->rank()], signal, from);
}

void Window::wake_all() const {
  for (const Member& member : members_) {
    if (member.alarm != nullptr) member.alarm->wake();
  }
}

// Fence

void Window::fence(bool opens_epoch) {
  require_health();
  if (epoch_.load(relaxed) != Epoch::fence) require_no_epoch();
  epoch_.store(opens_epoch ? Epoch::fence_offered : Epoch::none, relaxed);
  if (!has_private_memory_) return synchronize_all();

  std::optional<Error> failure;
  {
    const Guard guard(lane().mutex);
    messenger_.begin_serving();
    try {
      batch_.finish();
      can_targets_refuse() ? messenger_.flush(any_source) : messenger_.flush_locally(any_source);
    } catch (const Error& error) {
      if (error.is_fault()) throw;
      failure = error;  // the other ranks still wait for this one
    }
  }
  synchronize_all();
  const Guard guard(lane().mutex);
  messenger_.end_serving();
  if (failure) throw Error(*failure);
}

// If not, this rank has checked all that it has sent, and needs no answers.
bool Window::can_targets_refuse() const {
  return flavor_ == Flavor::dynamic || std::ranges::any_of(members_, [](const Member& member) {
           return member.route > Route::cross_memory;
         });
}

// On one node, this rank counts as having come once its targets have served what it has sent them.
void Window::synchronize_all() {
  if (!is_on_one_node_) {
    coll::barrier(coll::Form::blocking, *comm_);
    return;
  }
  const Guard guard(lane().mutex);
  unsigned unconfirmed = 0;
  for (int rank = 0; messenger_.is_in_use() && rank < comm_->size(); ++rank) {
    if (!messenger_.is_ahead_of(rank)) continue;
    messenger_.tell(rank, Signal::served);
    ++unconfirmed;
  }
  const std::uint64_t fences = fences_ += Control::whole_fence;
  if (unconfirmed == 0) {
    own_control().fences.store(fences, std::memory_order_release);
  } else {
    own_control().fences.fetch_add(Control::whole_fence - unconfirmed, std::memory_order_release);
  }
  const auto all_have_come = [&] {
    bool all = true;  // no early exit, so that the cache misses overlap
    for (const Member& member : members_)
      all &= member.control->fences.load(std::memory_order_acquire) >= fences;
    return all;
  };
  wait_until(all_have_come);
  wake_all();
}

// Post, start, complete, wait

std::vector<int> Window::ranks_of(const Group& group) const {
  std::vector<int> ranks(group.size());
  for (int rank = 0; rank < group.size(); ++rank) {
    ranks[rank] = comm_->group().rank_of(group.process(rank));
    if (ranks[rank] == undefined)
      fail(ErrorClass::group, "rank ", rank, " of the group is not in the window");
  }
  return ranks;
}

void Window::post(const Group& origins) {
  require_health();
  const Guard guard(lane().mutex);
  if (is_exposed_) fail(ErrorClass::rma_sync, "the last MPI_Win_post has not been followed by MPI_Win_wait");
  if (epoch_.load(relaxed) == Epoch::fence) fail_in_epoch();
  for (const int rank : ranks_of(origins)) signal(rank, Signal::posted);
  is_exposed_ = true;
  expected_completions_ += origins.size();
  if (has_private_memory_) messenger_.begin_serving();
}

// A target's post is awaited only when that target is first needed.
void Window::start(const Group& targets) {
  require_health();
  const Guard guard(lane().mutex);
  require_no_epoch();
  started_ = ranks_of(targets);
  for (const int rank : started_) members_[rank].access.store(Access::awaited, relaxed);
  epoch_.store(Epoch::start, relaxed);
}

void Window::await_post(int rank) {
  std::atomic<Access>& access = members_[rank].access;
  wait_until([&] { return access.load(relaxed) != Access::awaited || own_control().take_post(rank); });
  access.store(Access::posted, std::memory_order_release);
}

void Window::complete() {
  require_health();
  const Guard guard(lane().mutex);
  if (epoch_.load(relaxed) != Epoch::start) fail(ErrorClass::rma_sync, "MPI_Win_start has not been called");
  batch_.finish();
  for (const int rank : started_) {
    await_post(rank);
    members_[rank].access.store(Access::none, relaxed);
    signal_after_operations(rank, Signal::completed);
  }
  epoch_.store(Epoch::none, relaxed);
  if (messenger_.is_in_use()) messenger_.flush_locally(any_source);
}

bool Window::finish_exposure(bool blocking) {
  if (!is_exposed_) fail(ErrorClass::rma_sync, "MPI_Win_post has not been called");
  const auto all_have_completed = [&] {
    return own_control().completions.load(std::memory_order_acquire) == expected_completions_;
  };
  if (blocking) {
    wait_until(all_have_completed);
  } else if (!lane().test(all_have_completed, &comm_->health)) {
    return false;
  }
  is_exposed_ = false;
  if (has_private_memory_) messenger_.end_serving();
  return true;
}

void Window::wait() {
  const Guard guard(lane().mutex);
  finish_exposure(true);
}

bool Window::test() {
  const Guard guard(lane().mutex);
  return finish_exposure(false);
}

}  // namespace skua::rma
