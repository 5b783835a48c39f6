#include <mpi.h>

#include <cstdlib>
#include <cstring>

#include "memory.hpp"

namespace bench {
namespace {

void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
void set(void* address, unsigned char value, std::size_t bytes) { std::memset(address, value, bytes); }

void* allocate_from_mpi(std::size_t bytes) {
  void* address = nullptr;
  MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), MPI_INFO_NULL, static_cast<void*>(&address));
  return address;
}

}  // namespace

const Memory malloc_memory{std::malloc, std::free, copy, set};
const Memory mpi_memory{allocate_from_mpi, [](void* address) { MPI_Free_mem(address); }, copy, set};

}  // namespace bench
