#pragma once

#include <cstddef>

#include "tests/accelerator/controls.hpp"

// Memory of the kind that SKUA_TEST_MEMORY names, so that one suite runs over every kind:
//
//   host (the default)   malloc
//   test                 the test accelerator, whose memory faults when the CPU touches it
//   mixed                the test accelerator on odd ranks, malloc on even ones
//   cuda, cuda-managed, cuda-async   a real GPU
//
// Link to skua_test_device. For `test` and `mixed` it sets SKUA_ACCELERATOR=test before main().
namespace skua::test_device {

enum class Memory { host, test, cuda, cuda_managed, cuda_async };

// The kind that SKUA_TEST_MEMORY gives to this rank of MPI_COMM_WORLD.
Memory memory_for(int rank);

// These throw std::runtime_error on failure, and return only when they are complete.
void* allocate(Memory kind, std::size_t bytes);
void release(Memory kind, void* memory);
void upload(Memory kind, void* to, const void* from_host, std::size_t bytes);
void download(Memory kind, void* to_host, const void* from, std::size_t bytes);

// The test accelerator's counters and settings. The first call loads it.
Controls& controls();

}  // namespace skua::test_device
