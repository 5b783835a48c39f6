#pragma once

#include <sched.h>

#include "mpi/base/threading.hpp"

namespace skua {

// Passes the time until a thread that waits for nobody finishes something short. If that takes long, the
// thread has lost its core, perhaps to this one.
class Spinner {
 public:
  void pause() {
    constexpr unsigned spins_before_yield = 128;
    if (++spins_ < spins_before_yield) return cpu_relax();
    sched_yield();
  }

 private:
  unsigned spins_ = 0;
};

}  // namespace skua
