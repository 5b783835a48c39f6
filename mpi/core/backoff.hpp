#pragma once

#include <atomic>
#include <cstdint>

namespace skua {

// How a thread passes the time between fruitless polls: it spins while it has a core to itself, yields
// when others want the core, and sleeps when the wait is long.
class Backoff {
 public:
  // Learns whether the node's ranks have a core each. Called again as guests come and go.
  static void adapt_to_node();
  // For a call that must not block but is likely to be called in a loop.
  static void be_polite();

  void reset() {
    polls_ = 0;
    started_ = 0;
  }
  // True for a first few polls, between which it is not worth doing anything else.
  bool keep_spinning() { return ++polls_ < quick_polls.load(std::memory_order_relaxed); }
  bool is_spinning() const { return polls_ < quick_polls.load(std::memory_order_relaxed); }
  // True if nothing has happened for so long that the thread counts as stalled.
  bool pause();
  // When the pauses began.
  std::int64_t since() const { return started_; }

 private:
  [[gnu::visibility("hidden")]] static inline std::atomic<unsigned> quick_polls = 1;

  void yield(std::int64_t now);
  void sleep();

  unsigned polls_ = 0;
  // 0 until the quick polls run out, when the rest is set too.
  std::int64_t started_ = 0;
  unsigned polls_since_armed_;
  std::uint32_t alarm_;
};

}  // namespace skua
