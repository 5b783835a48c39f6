#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "mpi/base/units.hpp"
#include "transport/shm/segment.hpp"

// The shared memory through which the node's other processes get this one's attention.
namespace skua::transport::shm {

// Lets the threads of a process sleep until another process has something for them.
class alignas(cache_line) Alarm {
 public:
  // Asks to be woken. The caller then looks for work once more, and passes the result to sleep().
  std::uint32_t arm() { return word_.fetch_or(armed) | armed; }
  // The time limit, under a second, also makes up for wake() having no fence.
  void sleep(std::uint32_t armed_word, std::int64_t nanoseconds);

  bool is_armed() const { return (word_.load(std::memory_order_relaxed) & armed) != 0; }
  void wake() {
    if (is_armed()) [[unlikely]]
      wake_sleepers();
  }

 private:
  static constexpr std::uint32_t armed = 1;

  void wake_sleepers();

  std::atomic<std::uint32_t> word_;
};

// Where the senders on one lane announce their channels, and say that a channel has packets.
class alignas(cache_line) Doorbell {
 public:
  static constexpr int capacity = 1024;

  // Returns the slot that stands for the channel until it is vacated.
  int announce(const SegmentAddress& channel);
  void vacate(int slot) { taken_[slot / 64].fetch_and(~(std::uint64_t{1} << (slot % 64))); }
  const SegmentAddress& channel(int slot) const { return channels_[slot]; }

  void ring(int slot) {
    rung_[slot / 64].fetch_or(std::uint64_t{1} << (slot % 64));
    rung_words_.fetch_or(1U << (slot / 64));
  }
  bool has_rung() const { return rung_words_.load(std::memory_order_relaxed) != 0; }

  template <class Visit>
  void answer(Visit visit) {
    for (unsigned words = rung_words_.exchange(0); words != 0; words &= words - 1) {
      const int word = std::countr_zero(words);
      for (std::uint64_t slots = rung_[word].exchange(0); slots != 0; slots &= slots - 1) {
        visit(word * 64 + std::countr_zero(slots));
      }
    }
  }

  // The pid of the one process whose large messages the owner is waiting to stream on this lane, or 0. Any
  // others fetch theirs, which they can do side by side.
  std::atomic<int> streams_to;

 private:
  alignas(cache_line) std::atomic<unsigned> rung_words_;
  std::array<std::atomic<std::uint64_t>, capacity / 64> rung_;
  std::array<std::atomic<std::uint64_t>, capacity / 64> taken_;
  std::array<SegmentAddress, capacity> channels_;
};

// Zeroed memory is an empty mailbox. A Doorbell for each lane follows it.
struct Mailbox {
  Alarm alarm;
  // Tells an orderly end from a failure, even after the process has gone.
  alignas(cache_line) std::atomic<bool> has_finalized;
  // Written before any memory in it is offered.
  SegmentAddress mirror;

  static std::size_t bytes(int lanes) { return sizeof(Mailbox) + lanes * sizeof(Doorbell); }
  Doorbell& doorbell(int lane) { return reinterpret_cast<Doorbell*>(this + 1)[lane]; }
};

}  // namespace skua::transport::shm
