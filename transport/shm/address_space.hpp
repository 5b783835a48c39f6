#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "mpi/base/descriptor.hpp"

// What the kernel and the C library can tell of this process's memory.
namespace skua::transport::shm {

struct Range {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  std::byte* data() const { return reinterpret_cast<std::byte*>(start); }
  std::size_t bytes() const { return end - start; }
  bool empty() const { return end <= start; }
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

  // The area that holds the address, or else the next. There is none before Linux 6.11.
  std::optional<Area> area_from(std::uintptr_t address) const;
  // Whether the range is a variable, or came from the C library's malloc. Other memory has an owner that may
  // rely on how it is mapped.
  bool is_ordinary(Range range) const;

 private:
  bool is_on_break_heap(std::uintptr_t address) const;

  Descriptor maps_;
};

// Whether a GPU, a network card or the kernel may be holding on to pages of this process.
bool may_have_pinned_pages();

}  // namespace skua::transport::shm
