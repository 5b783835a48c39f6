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
  unsigned turns_to_skip = 0;
  unsigned penalty = 0;
};

// The operations on one recipient since the last flush. They go through its Inbox if it is attending to that,
// and by cross-memory attach if not. Short ones are gathered first. Any thread may use it.
class Batch {
 public:
  // Whether the operation gains by a batch. `target` has the recipient's addresses.
  static bool suits(const Operation& operation, const Buffer& target);

  // Only the result buffer is used after this returns.
  void add(Recipient& recipient, const Operation& operation, const Buffer& target);
  // Carries out all that has been added.
  void finish() {
    if (recipient_.load(std::memory_order_acquire) != nullptr) [[unlikely]]
      lock_and_settle();
  }

 private:
  void gather(const Operation& operation, std::byte* target);
  std::byte* append(const Record& record);
  void send_gathered();
  void stream(const Operation& operation, std::byte* target);
  void lock_and_settle();
  void settle();

  std::byte* vacant_slot();
  void offer(std::size_t bytes);
  void close_oldest_offer();
  void do_without_help(std::span<std::byte> records) const;
  void do_without_help(const Operation& operation, std::byte* target) const;
  Recipient& recipient() const { return *recipient_.load(std::memory_order_relaxed); }

  // Null only while nothing is waiting or under way.
  std::atomic<Recipient*> recipient_ = nullptr;
  OptionalMutex mutex_;
  bool fetches_ = false;

  Scratch gathered_;
  std::size_t gathered_bytes_ = 0;
  Record* last_ = nullptr;

  // The inbox that this has entered, if any. The offers [oldest_, next_) are open.
  Inbox* inbox_ = nullptr;
  Inbox::Ticket oldest_ = 0;
  Inbox::Ticket next_ = 0;
};

}  // namespace skua::rma
