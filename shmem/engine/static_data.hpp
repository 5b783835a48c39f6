#pragma once

#include <cstddef>
#include <span>
#include <vector>

// The global and static variables of the program itself, which are symmetric. Those of libraries are not.
namespace skua::shmem {

// Whole pages.
struct StaticSegment {
  std::span<std::byte> pages;
  // The same memory as a block of the process's shared heap, or null while it is private.
  std::byte* shared = nullptr;
};

// The largest comes first.
const std::vector<StaticSegment>& writable_segments();

// Constants are the same in every PE, so a PE can read another's from its own.
bool is_constant(const void* address, std::size_t bytes);

}  // namespace skua::shmem
