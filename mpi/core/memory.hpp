#pragma once

#include <cstddef>

namespace skua {

// MPI_Alloc_mem. Large blocks are shared memory, which the node's other ranks copy with no system call.
void* allocate_memory(std::size_t bytes, std::size_t alignment = alignof(std::max_align_t));
// MPI_Free_mem.
void free_memory(void* memory);

}  // namespace skua
