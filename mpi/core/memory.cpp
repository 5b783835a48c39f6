#include "mpi/core/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "mpi/base/error.hpp"
#include "mpi/base/units.hpp"
#include "transport/shm/heap.hpp"

namespace skua {

void* allocate_memory(std::size_t bytes, std::size_t alignment) {
  // Smaller messages go through the rings whatever memory they lie in.
  constexpr std::size_t worth_sharing = 16 * KiB;
  if (!std::has_single_bit(alignment))
    fail(ErrorClass::arg, "the alignment ", alignment, " is not a power of 2");
  if (bytes >= worth_sharing) {
    return transport::shm::heap()
        .allocate(bytes, transport::shm::SharedFile::Backing::on_first_touch, alignment)
        .data;
  }

  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, cache_line), std::max<std::size_t>(bytes, 1)) != 0) {
    fail(ErrorClass::no_mem, "cannot allocate ", bytes, " bytes");
  }
  return memory;
}

void free_memory(void* memory) {
  if (!transport::shm::heap().release(memory)) std::free(memory);
}

}  // namespace skua
