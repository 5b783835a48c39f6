#include "mpi/io/mapped_region.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "mpi/io/bus_errors.hpp"

namespace skua::io {
namespace {

Offset region_of(Offset offset) { return offset - offset % MappedRegion::size; }

// The whole pages of a range that is mapped at `image`.
std::span<std::byte> pages_of(std::byte* image, Range range) {
  const Offset lead = range.first % getpagesize();
  return {image - lead, round_up(lead + range.size(), getpagesize())};
}

// Faults are a slow way to read a disk, and a store would read what it is about to replace.
bool are_resident(std::span<std::byte> pages) {
  std::vector<unsigned char> states(pages.size() / getpagesize());
  return mincore(pages.data(), pages.size(), states.data()) == 0 &&
         std::ranges::all_of(states, [](unsigned char state) { return (state & 1) != 0; });
}

bool try_copy(std::byte* image, Range range, const MappedRegion::Copy& copy) {
  return survives_bus_errors(pages_of(image, range), [&] { copy(image); });
}

// Stores cannot grow a file. Its size being enough would not do either: another rank's write that has just
// grown it may still be zeroing the new part, and only a write of our own waits for that.
void write_last_byte(const Descriptor& descriptor, Range range, std::byte last) {
  descriptor.transfer(Direction::write, range.end - 1, {&last, 1});
}

}  // namespace

bool MappedRegion::load(const Descriptor& descriptor, Range range, const Copy& copy) {
  const History history = note(range);
  // Past its end, the file's last page has zeros and no fault. It may shrink during the copy, too.
  const auto is_in_file = [&] { return range.end <= descriptor.size(); };
  const auto image = history != History::apart && is_in_file() ? map(descriptor, range) : nullptr;
  if (!image || (history == History::adjoining && !are_resident(pages_of(image.get(), range)))) return false;
  return try_copy(image.get(), range, copy) && is_in_file();
}

bool MappedRegion::store(const Descriptor& descriptor, Range range, std::byte last, const Copy& copy) {
  const auto image = map(descriptor, range);
  if (!image) return false;
  write_last_byte(descriptor, range, last);
  // One call is quicker than a fault for each page. The stores meet any failure of it again.
  const std::span pages = pages_of(image.get(), range);
  if (note(range) != History::repeated) madvise(pages.data(), pages.size(), MADV_POPULATE_WRITE);
  return try_copy(image.get(), range, copy);
}

bool MappedRegion::overwrite(const Descriptor& descriptor, Offset offset, std::span<const std::byte> data) {
  const Range range{offset, offset + std::ssize(data)};
  const auto image = note(range) == History::repeated ? map(descriptor, range) : nullptr;
  if (!image || !are_resident(pages_of(image.get(), range))) return false;
  write_last_byte(descriptor, range, data.back());
  return try_copy(image.get(), range, [&](std::byte* to) { std::memcpy(to, data.data(), data.size()); });
}

MappedRegion::History MappedRegion::note(Range range) {
  const Guard guard(mutex_);
  const Range before = std::exchange(touched_, range);
  const Offset page = getpagesize();
  if (before.size() == 0 || range.first >= before.end + page || before.first >= range.end + page)
    return History::apart;
  if (region_of(before.first) != region_of(range.first)) return History::adjoining;
  touched_ = {std::min(range.first, before.first), std::max(range.end, before.end)};
  return touched_.size() == before.size() ? History::repeated : History::adjoining;
}

std::shared_ptr<std::byte> MappedRegion::map(const Descriptor& descriptor, Range range) {
  const Offset start = region_of(range.first);
  if (range.end - start > size) return nullptr;
  const Guard guard(mutex_);
  if (!mapping_ || start != mapping_start_) {
    const int protection = descriptor.is_writable() ? PROT_READ | PROT_WRITE : PROT_READ;
    void* data = mmap(nullptr, size, protection, MAP_SHARED, descriptor.number(), start);
    if (data == MAP_FAILED) return nullptr;
    mapping_ = std::make_shared<transport::shm::Mapping>(static_cast<std::byte*>(data), size);
    mapping_start_ = start;
  }
  return {mapping_, mapping_->data() + (range.first - start)};
}

void MappedRegion::release() {
  const Guard guard(mutex_);
  mapping_.reset();
}

}  // namespace skua::io
