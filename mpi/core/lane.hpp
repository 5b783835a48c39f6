#pragma once

#include <vector>

#include "mpi/base/list.hpp"
#include "mpi/base/pool.hpp"
#include "mpi/base/threading.hpp"
#include "mpi/core/backoff.hpp"
#include "mpi/core/request_table.hpp"

namespace skua {

// Work that goes on while the program is in any MPI call.
class Poller : public Linked<Poller> {
 public:
  // True if anything happened. May remove this poller from its lane, but no other.
  virtual bool poll() = 0;

 protected:
  ~Poller() = default;
};

// An independent path for communication, with its own lock, queues and memory. A communicator stays on one
// lane, so threads that use different communicators do not meet. Below MPI_THREAD_MULTIPLE there is one.
// Unless it says otherwise, a member needs `mutex` held.
class alignas(cache_line) Lane {
 public:
  static void create_all(int count);
  static int count() { return static_cast<int>(all_->size()); }
  static Lane& at(int index) { return *(*all_)[index]; }

  int index() const { return index_; }

  void set_messaging(Poller& engine) { messaging_ = &engine; }
  Poller& messaging() const { return *messaging_; }
  void add(Poller& poller) { background_.push_back(poller); }
  void remove(Poller& poller) { background_.erase(poller); }

  // True if anything happened. A fault here belongs to no call, so it ends the job.
  bool progress() noexcept;

  // Makes progress until `done()`, which is called with the lock held. Other threads get turns meanwhile.
  template <class Done>
  void wait_until(Done done) {
    for (Backoff backoff; !done();) {
      if (progress()) {
        backoff.reset();
      } else if (backoff.keep_spinning() && !threads_enabled) {
        cpu_relax();
      } else {
        idle(backoff);
      }
    }
  }

  // One round of progress for a call that must not block. Returns `done()`.
  template <class Done>
  bool test(Done done) {
    if (done()) return true;
    const bool moved = progress();
    if (done()) return true;
    if (!moved) give_way();
    return false;
  }

  OptionalMutex mutex;
  Pool pool;
  RequestIndices request_indices;

 private:
  explicit Lane(int index) : index_(index) {}

  void idle(Backoff& backoff);
  void give_way();
  bool progress_others();

  [[gnu::visibility("hidden")]] static inline std::vector<Lane*>* all_ = nullptr;

  int index_;
  Poller* messaging_ = nullptr;
  List<Poller> background_;
};

}  // namespace skua
