#include "mpi/core/lane.hpp"

#include <exception>

#include "mpi/base/text.hpp"
#include "mpi/core/health.hpp"
#include "mpi/core/runtime.hpp"

namespace skua {
namespace {

// Lets other threads use a lane for a while.
class Unlocked {
 public:
  explicit Unlocked(OptionalMutex& mutex) : mutex_(mutex) { mutex_.unlock(); }
  ~Unlocked() { mutex_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  OptionalMutex& mutex_;
};

[[noreturn]] void end_job(const std::exception& error) {
  pmix::abort_job(1, concat("rank ", runtime::job().rank, ": ", error.what()));
}

}  // namespace

void Lane::create_all(int count) {
  all_ = new std::vector<Lane*>;
  for (int index = 0; index < count; ++index) all_->push_back(new Lane(index));
}

bool Lane::progress() noexcept try {
  bool moved = messaging_->poll();
  for (Poller* poller = background_.first(); poller != nullptr;) {
    Poller* next = poller->next;
    moved |= poller->poll();
    poller = next;
  }
  return moved;
} catch (const std::exception& error) {
  end_job(error);
}

bool Lane::sweep() noexcept try {
  const unsigned count = faults::count;
  const bool has_news = std::exchange(faults_seen_, count) != count;
  if (has_news) {
    const std::vector<faults::Ending> fresh = faults::endings_since(endings_.size());
    messaging_->drain();
    endings_.insert(endings_.end(), fresh.begin(), fresh.end());
  }
  return messaging_->sweep(has_news) || has_news;
} catch (const std::exception& error) {
  end_job(error);
}

// True if the caller should look again. It may have all that it needs from a process that has failed since.
bool Lane::attend_to_faults(Health* scope) {
  if (!faults::any()) return false;
  if (sweep()) return true;
  if (scope != nullptr) scope->throw_collective_fault();
  return false;
}

void Lane::move_messages() {
  for (Lane* lane : *all_) {
    if (lane != this && !lane->mutex.try_lock()) continue;
    if (!lane->messaging_->poll()) lane->heed_faults();
    if (lane != this) lane->mutex.unlock();
  }
}

void Lane::idle(Backoff& backoff, Health* scope, const Awaited& awaited) {
  if (attend_to_faults(scope)) return backoff.reset();
  const Unlocked unlocked(mutex);
  if (backoff.is_spinning()) {
    cpu_relax();
    return;
  }
  const bool moved = progress_others() ||
                     (backoff.pause() && on_stall != nullptr && on_stall({backoff.since(), scope, awaited}));
  if (moved) backoff.reset();
}

bool Lane::runs_program_code() const {
  const Poller* poller = background_.first();
  while (poller != nullptr && !poller->runs_program_code()) poller = poller->next;
  return poller != nullptr;
}

void Lane::give_way(Health* scope) {
  if (attend_to_faults(scope)) return;
  const Unlocked unlocked(mutex);
  if (!progress_others()) Backoff::be_polite();
}

// What this lane waits for may hang on another that no thread is attending to.
bool Lane::progress_others() {
  bool moved = false;
  for (Lane* other : *all_) {
    if (other == this || !other->mutex.try_lock()) continue;
    moved |= other->progress() || other->heed_faults();
    other->mutex.unlock();
  }
  return moved;
}

}  // namespace skua
