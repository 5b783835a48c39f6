#include "mpi/core/lane.hpp"

#include <exception>

#include "mpi/base/text.hpp"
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
  pmix::abort_job(1, concat("rank ", runtime::job().rank, ": ", error.what()));
}

void Lane::idle(Backoff& backoff) {
  const Unlocked unlocked(mutex);
  if (backoff.is_spinning()) {
    cpu_relax();
  } else if (progress_others()) {
    backoff.reset();
  } else {
    backoff.pause();
  }
}

void Lane::give_way() {
  const Unlocked unlocked(mutex);
  if (!progress_others()) Backoff::be_polite();
}

// What this lane waits for may hang on another that no thread is attending to.
bool Lane::progress_others() {
  bool moved = false;
  for (Lane* other : *all_) {
    if (other == this || !other->mutex.try_lock()) continue;
    moved |= other->progress();
    other->mutex.unlock();
  }
  return moved;
}

}  // namespace skua
