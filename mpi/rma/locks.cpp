// Passive-target epochs.

#include "mpi/rma/window.hpp"

namespace skua::rma {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

}  // namespace

// There is no queue: with one, a reader could wait behind a writer that waits for another reader, for ever.
// Instead a newcomer holds back briefly, so that a rank that locks in a loop does not starve the waiters.
void Window::acquire(int rank, Signal attempt) {
  Control* control = members_[rank].control;
  if (control == nullptr) {
    while (!signal(rank, attempt)) lane().test([] { return false; }, &comm_->health);
    return;
  }
  if (control->lock_waiters.load(relaxed) != 0) [[unlikely]] {
    int patience = 32;
    wait_until([&] {
      return --patience == 0 || control->lock_waiters.load(relaxed) == 0 || control->is_locked_exclusively();
    });
  }
  const auto try_lock = [&] { return control->apply(attempt, comm_->rank()); };
  if (try_lock()) [[likely]]
    return;
  ++control->lock_waiters;
  wait_until(try_lock);
  --control->lock_waiters;
}

void Window::lock(LockType type, int rank, bool checked) {
  if (rank == proc_null) return;
  require_health();
  const Guard guard(lane().mutex);
  if (epoch_.load(relaxed) != Epoch::lock) require_no_epoch();
  std::atomic<Access>& access = members_[rank].access;
  if (access.load(relaxed) != Access::none) fail(ErrorClass::rma_sync, "rank ", rank, " is locked already");
  access.store(Access::awaited, relaxed);
  epoch_.store(Epoch::lock, relaxed);
  ++locks_;
  const bool is_shared = type == LockType::shared;
  if (checked) acquire(rank, is_shared ? Signal::try_shared : Signal::try_exclusive);
  access.store(!checked    ? Access::unchecked
               : is_shared ? Access::shared
                           : Access::exclusive,
               std::memory_order_release);
}

void Window::unlock(int rank) {
  if (rank == proc_null) return;
  require_health();
  batch_.finish();
  {
    const Guard guard(lane().mutex);
    std::atomic<Access>& access = members_[rank].access;
    const Access held = access.load(relaxed);
    if (held < Access::shared)
      fail(ErrorClass::rma_sync, "rank ", rank, " has not been locked by MPI_Win_lock");
    access.store(Access::none, relaxed);
    if (--locks_ == 0) epoch_.store(Epoch::none, relaxed);
    if (held != Access::unchecked) {
      signal_after_operations(rank,
                              held == Access::shared ? Signal::unlock_shared : Signal::unlock_exclusive);
    }
    if (messenger_.is_in_use()) messenger_.flush(rank);
  }
  sync();
}

void Window::lock_all(bool checked) {
  require_health();
  const Guard guard(lane().mutex);
  require_no_epoch();
  // Holding some while waiting for another could deadlock with a rank that takes two exclusive locks.
  for (int awaited = 0; checked;) {
    acquire(awaited, Signal::try_shared);
    int rank = 0;
    while (rank < comm_->size() && (rank == awaited || signal(rank, Signal::try_shared))) ++rank;
    if (rank == comm_->size()) break;
    for (int held = 0; held < rank; ++held) signal(held, Signal::unlock_shared);
    if (awaited > rank) signal(awaited, Signal::unlock_shared);
    awaited = rank;
  }
  holds_all_locks_ = checked;
  epoch_.store(Epoch::lock_all, relaxed);
}

void Window::unlock_all() {
  require_health();
  batch_.finish();
  {
    const Guard guard(lane().mutex);
    if (epoch_.load(relaxed) != Epoch::lock_all)
      fail(ErrorClass::rma_sync, "MPI_Win_lock_all has not been called");
    epoch_.store(Epoch::none, relaxed);
    for (int rank = 0; holds_all_locks_ && rank < comm_->size(); ++rank) {
      signal_after_operations(rank, Signal::unlock_shared);
    }
    if (messenger_.is_in_use()) messenger_.flush(any_source);
  }
  sync();
}

}  // namespace skua::rma
