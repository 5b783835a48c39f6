#include "mpi/base/pool.hpp"

namespace skua {

Pool::~Pool() {
  for (std::byte* slab : slabs_) delete[] slab;
}

void* Pool::carve(std::size_t bytes) {
  constexpr std::size_t slab_bytes = 64 * KiB;
  const std::size_t rounded = round_up(bytes, granule);
  if (slab_left_ < rounded) {
    slabs_.push_back(new std::byte[slab_bytes]);
    slab_left_ = slab_bytes;
  }
  std::byte* block = slabs_.back() + (slab_bytes - slab_left_);
  slab_left_ -= rounded;
  return block;
}

}  // namespace skua
