#include "mpi/io/mapped_region.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace skua::io {
namespace {

// The whole pages of a range that is mapped at `memory`.
std::span<std::byte> pages_of(std::byte* memory, Range range) {
  const Offset lead = range.first % getpagesize();
  return {memory - lead, lead + range.size()};
}

// If they are not, a load could meet a failure of the disk, and raise SIGBUS.
bool are_resident(std::span<std::byte> pages) {
  std::vector<unsigned char> states(divide_up(pages.size(), getpagesize()));
  return mincore(pages.data(), pages.size(), states.data()) == 0 &&
         std::ranges::all_of(states, [](unsigned char state) { return (state & 1) != 0; });
}

}  // namespace

std::shared_ptr<std::byte> MappedRegion::map(const Descriptor& descriptor, Range range) {
  const Offset start = range.first - range.first % size;
  std::shared_ptr<std::byte> memory;
  {
    const Guard guard(mutex_);
    if (!mapping_ || start != start_) {
      void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.number(), start);
      if (data == MAP_FAILED) return nullptr;
      mapping_ = std::make_shared<transport::shm::Mapping>(static_cast<std::byte*>(data), size);
      start_ = start;
      touched_ = range;
    }
    const Offset page = getpagesize();
    const bool adjoins = range.first < touched_.end + page && touched_.first < range.end + page;
    touched_ =
        adjoins ? Range{std::min(range.first, touched_.first), std::max(range.end, touched_.end)} : range;
    memory = at(range.first);
  }
  // This reserves the disk space, and returns an error where a store would raise SIGBUS.
  const std::span pages = pages_of(memory.get(), range);
  return madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE) == 0 ? memory : nullptr;
}

std::shared_ptr<std::byte> MappedRegion::find(const Descriptor& descriptor, Range range) {
  std::shared_ptr<std::byte> memory;
  {
    const Guard guard(mutex_);
    if (!mapping_ || range.first < touched_.first || range.end > touched_.end) return nullptr;
    memory = at(range.first);
  }
  return range.end <= descriptor.size() && are_resident(pages_of(memory.get(), range)) ? memory : nullptr;
}

void MappedRegion::release() {
  const Guard guard(mutex_);
  mapping_.reset();
}

}  // namespace skua::io
