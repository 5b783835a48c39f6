#include "transport/shm/mailbox.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "mpi/base/error.hpp"

namespace skua::transport::shm {

void Alarm::sleep(std::uint32_t armed_word, std::int64_t nanoseconds) {
  const timespec limit{0, nanoseconds};
  syscall(SYS_futex, &word_, FUTEX_WAIT, armed_word, &limit);
}

void Alarm::wake_sleepers() {
  // Counting up disarms, and tells a thread on its way to sleep that it has been woken.
  std::uint32_t word = word_.load() | armed;
  if (word_.compare_exchange_strong(word, word + 1)) syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX);
}

int Doorbell::announce(const SegmentAddress& channel) {
  for (int slot = 0; slot < capacity; ++slot) {
    std::atomic<std::uint64_t>& word = taken_[slot / 64];
    const std::uint64_t bit = std::uint64_t{1} << (slot % 64);
    if ((word & bit) != 0 || (word.fetch_or(bit) & bit) != 0) continue;
    channels_[slot] = channel;
    return slot;
  }
  fail(ErrorClass::other, "more than ", capacity, " processes on this node send to one");
}

}  // namespace skua::transport::shm
