#pragma once

#include <cstddef>
#include <functional>

#include "tests/accelerator/controls.hpp"

// Memory of the kind that SKUA_TEST_MEMORY names, so that one suite runs over every kind:
//
//   host (the default)   malloc
//   test                 the test accelerator, whose memory faults when the CPU touches it
//   mixed                the test accelerator on odd ranks, malloc on even ones
//   test-managed         the test accelerator's stand-in for memory that cannot be exported
//   cuda, cuda-managed, cuda-async, cuda-vmm, cuda-pinned   a real GPU
//
// Link to skua_test_device. For the test accelerator's kinds it sets SKUA_ACCELERATOR=test before main().
namespace skua::test_device {

enum class Memory { host, test, test_managed, cuda, cuda_managed, cuda_async, cuda_vmm, cuda_pinned };

// The kind that SKUA_TEST_MEMORY gives to this rank of MPI_COMM_WORLD.
Memory memory_for(int rank);

// These throw std::runtime_error on failure, and return only when they are complete.
void* allocate(Memory kind, std::size_t bytes);
void release(Memory kind, void* memory);
void upload(Memory kind, void* to, const void* from_host, std::size_t bytes);
void download(Memory kind, void* to_host, const void* from, std::size_t bytes);

// Whether SKUA_TEST_MEMORY names one of the test accelerator's kinds.
bool is_simulated();

// The device memory in use: by this process on the test accelerator, and by all of them on a GPU.
std::size_t used_bytes();

// A stream of the test accelerator if is_simulated(), and else of the GPU.
class Stream {
 public:
  Stream();
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // The cudaStream_t.
  void* handle() const { return handle_; }
  // Between memory of any kind.
  void copy(void* to, const void* from, std::size_t bytes) const;
  // `work` may not use the device.
  void call(std::function<void()> work) const;
  void synchronize() const;

 private:
  void* handle_ = nullptr;
};

// The test accelerator's counters and settings. The first call loads it.
Controls& controls();

}  // namespace skua::test_device
