#pragma once

#include <memory>

#include "mpi/base/scratch.hpp"
#include "mpi/rma/inbox.hpp"
#include "transport/shm/mailbox.hpp"

namespace skua::rma {

// A rank on this node whose window is private memory.
struct Recipient {
  int pid = 0;
  // The window's lock, as this process and as the recipient address it.
  SpinLock* updating = nullptr;
  SpinLock* updating_there = nullptr;
  // Null if the recipient is unlikely to be running when this process is.
  std::shared_ptr<std::byte> inbox;
  transport::shm::Alarm* alarm = nullptr;
  // One that ignores its inbox is asked ever more rarely.
  unsigned batches_to_skip = 0;
  unsigned penalty = 0;
};

// Operations on one recipient that wait for a flush. They then go through its Inbox if it is attending to
// that, and by cross-memory attach if not. Any thread may use it.
class Batch {
 public:
  // Whether the operation gains by a batch. `target` has the recipient's addresses.
  static bool suits(const Operation& operation, const Buffer& target);

  void add(Recipient& recipient, const Operation& operation, const Buffer& target);
  // Carries out all that has been added.
  void finish() {
    if (recipient_.load(std::memory_order_acquire) != nullptr) [[unlikely]]
      lock_and_send();
  }

 private:
  std::byte* append(const Record& record);
  void lock_and_send();
  void send();

  // Null only while nothing is waiting or under way.
  std::atomic<Recipient*> recipient_ = nullptr;
  OptionalMutex mutex_;
  Scratch records_;
  std::size_t bytes_ = 0;
  Record* last_ = nullptr;
  bool fetches_ = false;
};

}  // namespace skua::rma
