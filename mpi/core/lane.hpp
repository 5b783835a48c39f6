#pragma once

#include <vector>

#include "mpi/base/list.hpp"
#include "mpi/base/pool.hpp"
#include "mpi/base/threading.hpp"
#include "mpi/core/backoff.hpp"
#include "mpi/core/request_table.hpp"
#include "mpi/core/stall.hpp"
#include "transport/faults.hpp"

namespace skua {

// Work that goes on while the program is in any MPI call.
class Poller : public Linked<Poller> {
 public:
  // True if anything happened. May remove this poller from its lane, but no other.
  virtual bool poll() = 0;
  // Whether it calls the program's own functions, which may bring about anything.
  virtual bool runs_program_code() const { return false; }

 protected:
  ~Poller() = default;
};

// A lane's point-to-point engine.
class Messaging : public Poller {
 public:
  // Takes in all that has arrived.
  virtual void drain() = 0;
  // Ends the transfers that a fault has doomed. True if anything happened.
  virtual bool sweep(bool has_news) = 0;

 protected:
  ~Messaging() = default;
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

  void set_messaging(Messaging& engine) { messaging_ = &engine; }
  Messaging& messaging() const { return *messaging_; }
  void add(Poller& poller) { background_.push_back(poller); }
  void remove(Poller& poller) { background_.erase(poller); }
  bool has_background() const { return !background_.empty(); }

  // True if anything happened. A fault here belongs to no call, so it ends the job.
  bool progress() noexcept;

  // Makes progress until `done()`, which is called with the lock held. Other threads get turns meanwhile.
  // If the wait needs all members of a communicator, it throws when a fault has struck that `scope`.
  // `subject()` gives an Awaited, for the report of a deadlock. Only an idle thread calls it.
  template <class Done, class Subject = NoSubject>
  void wait_until(Done done, Health* const& scope = nullptr, Subject subject = {}) {
    for (Backoff backoff; !done();) {
      if (progress()) {
        backoff.reset();
      } else if (backoff.keep_spinning() && !threads_enabled) {
        cpu_relax();
      } else {
        idle(backoff, scope, subject());
      }
    }
  }

  // One round of progress for a call that must not block. Returns `done()`.
  template <class Done>
  bool test(Done done, Health* scope = nullptr) {
    if (done()) return true;
    const bool moved = progress();
    if (done()) return true;
    if (!moved) give_way(scope);
    return false;
  }

  // Acts on any faults that this process has heard of. True if anything happened. Waiting and testing call it
  // when they have nothing else to do, so faults cost nothing while messages flow.
  bool heed_faults() { return faults::any() && sweep(); }
  // Those that it has acted on. What these processes had sent has been taken in.
  const std::vector<faults::Ending>& endings() const { return endings_; }
  // Progress for a caller that is itself part of progress(): on every lane, but for messages alone.
  void move_messages();

  // Whether any of its pollers does.
  bool runs_program_code() const;

  OptionalMutex mutex;
  Pool pool;
  RequestIndices request_indices;

 private:
  explicit Lane(int index) : index_(index) {}

  bool sweep() noexcept;
  bool attend_to_faults(Health* scope);
  void idle(Backoff& backoff, Health* scope, const Awaited& awaited);
  void give_way(Health* scope);
  bool progress_others();

  [[gnu::visibility("hidden")]] static inline std::vector<Lane*>* all_ = nullptr;

  int index_;
  Messaging* messaging_ = nullptr;
  List<Poller> background_;
  unsigned faults_seen_ = 0;
  std::vector<faults::Ending> endings_;
};

}  // namespace skua
