#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "mpi/base/descriptor.hpp"

// What the kernel can tell of this process's memory.
namespace skua::transport::shm {

struct Range {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  std::byte* data() const { return reinterpret_cast<std::byte*>(start); }
  std::size_t bytes() const { return end - start; }
  bool empty() const { return end <= start; }
  bool holds(Range other) const { return start <= other.start && other.end <= end; }
  bool operator==(const Range&) const = default;
};

// One line of /proc/self/maps.
struct Area : Range {
  int protection;
  bool is_shared;
  std::uint64_t inode;
  std::uint64_t offset;
};

class AddressSpace {
 public:
  AddressSpace();

  // The area that holds the address, or else the next. Throws if the kernel will not say, as before
  // Linux 6.11.
  std::optional<Area> area_from(std::uintptr_t address) const;
  bool is_on_break_heap(std::uintptr_t address) const;

 private:
  Descriptor maps_;
};

// Whether a GPU, a network card or the kernel may be holding on to pages of this process.
bool may_have_pinned_pages();

}  // namespace skua::transport::shm
