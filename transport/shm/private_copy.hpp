#pragma once

#include "transport/shm/segment.hpp"

// For a forked child, which must not share the program's memory with its parent. Nothing here allocates or
// throws.
namespace skua::transport::shm {

// A mapping with a copy of part of one of this process's files. Null on failure.
void* read_privately(const SegmentAddress& part);
// Moves that over `place`, or ends the process.
void put_in_place(void* copy, void* place, std::size_t bytes);
[[noreturn]] void end_child_without_copy();

}  // namespace skua::transport::shm
