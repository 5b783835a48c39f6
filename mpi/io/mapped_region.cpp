#include "mpi/io/mapped_region.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace skua::io {

std::shared_ptr<std::byte> MappedRegion::map(const Descriptor& descriptor, Range range) {
  const Offset within = range.first % size;
  const Offset start = range.first - within;
  std::shared_ptr<std::byte> memory;
  {
    const Guard guard(mutex_);
    if (!mapping_ || start != start_) {
      void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.number(), start);
      if (data == MAP_FAILED) return nullptr;
      mapping_ = std::make_shared<transport::shm::Mapping>(static_cast<std::byte*>(data), size);
      start_ = start;
    }
    memory = {mapping_, mapping_->data() + within};
  }
  // This reserves the disk space, and returns an error where a store would raise SIGBUS.
  const Offset lead = within % getpagesize();
  if (madvise(memory.get() - lead, lead + range.size(), MADV_POPULATE_WRITE) != 0) return nullptr;
  return memory;
}

void MappedRegion::release() {
  const Guard guard(mutex_);
  mapping_.reset();
}

}  // namespace skua::io
