#include "mpi/base/threading.hpp"

#include <sched.h>

namespace skua {

void OptionalMutex::lock_contended() {
  constexpr int spins_before_yield = 64;
  for (int spins = 0; held_.load(std::memory_order_relaxed) || !try_lock(); ++spins) {
    if (spins < spins_before_yield) {
      cpu_relax();
    } else {
      sched_yield();
    }
  }
}

}  // namespace skua
