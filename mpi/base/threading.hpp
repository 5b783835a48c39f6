#pragma once

#include <atomic>

namespace skua {

// True once the program has asked for MPI_THREAD_MULTIPLE. Until then nothing locks.
[[gnu::visibility("hidden")]] inline bool threads_enabled = false;

inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// A lock for short sections that costs one predictable branch below MPI_THREAD_MULTIPLE.
class OptionalMutex {
 public:
  void lock() {
    if (!try_lock()) lock_contended();
  }
  bool try_lock() { return !threads_enabled || !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  void lock_contended();

  std::atomic<bool> held_ = false;
};

// As std::lock_guard, without the cost of compiling <mutex> everywhere.
class [[nodiscard]] Guard {
 public:
  explicit Guard(OptionalMutex& mutex) : mutex_(mutex) { mutex_.lock(); }
  ~Guard() { mutex_.unlock(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 private:
  OptionalMutex& mutex_;
};

}  // namespace skua
