#pragma once

#include <atomic>
#include <mutex>

#include "mpi/base/spinner.hpp"

namespace skua {

// For a few instructions that need a lock at every thread level. It takes a third as long as std::mutex.
class SpinLock {
 public:
  void lock() {
    for (Spinner spinner; held_.exchange(true, std::memory_order_acquire);) spinner.pause();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

inline std::unique_lock<SpinLock> lock_if(bool is_needed, SpinLock& mutex) {
  return is_needed ? std::unique_lock(mutex) : std::unique_lock<SpinLock>();
}

}  // namespace skua
