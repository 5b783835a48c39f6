#pragma once

#include <cstddef>

namespace bench {

// A kind of memory for buffers. Each operation has finished when it returns.
struct Memory {
  void* (*allocate)(std::size_t bytes);
  void (*release)(void* address);
  // Either side may be ordinary host memory.
  void (*copy)(void* to, const void* from, std::size_t bytes);
  void (*set)(void* address, unsigned char value, std::size_t bytes);
  bool is_on_device = false;
};

extern const Memory malloc_memory;
extern const Memory mpi_memory;
extern const Memory cuda_memory;

// Call before MPI_Init, since some MPIs only see a GPU that is chosen by then.
void choose_gpu();

}  // namespace bench
