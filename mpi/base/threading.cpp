#include "mpi/base/threading.hpp"

#include "mpi/base/spinner.hpp"

namespace skua {

void OptionalMutex::lock_contended() {
  for (Spinner spinner; held_.load(std::memory_order_relaxed) || !try_lock();) spinner.pause();
}

}  // namespace skua
