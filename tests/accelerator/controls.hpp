#pragma once

#include <cstddef>
#include <cstdint>

// The side of the test accelerator that a program sees, as it would see a vendor's runtime.
namespace skua::test_device {

// What the library has done on the device. A test's own uploads and downloads are not counted.
struct Counters {
  std::size_t bytes_to_host = 0;
  std::size_t bytes_from_host = 0;
  // Bytes of the two above whose host side was pinned.
  std::size_t pinned_bytes = 0;
  std::size_t bytes_on_device = 0;
  std::size_t plain_copies = 0;
  std::size_t row_copies = 0;
  std::size_t pack_kernels = 0;
  std::size_t reduce_kernels = 0;
  std::size_t imports = 0;
  std::size_t waits = 0;
  // Copies and kernels on the program's streams, which are counted nowhere else.
  std::size_t stream_transfers = 0;
};

// What is held right now, by the library and the test together.
struct Usage {
  std::size_t allocated_bytes = 0;
  std::size_t imported_bytes = 0;
  std::size_t pinned_bytes = 0;
};

struct Settings {
  // Which GPU device 0 poses as. Ranks that give different numbers have separate GPUs.
  int gpu = 0;
  // False stands for MPS.
  bool is_time_sliced = true;
  std::size_t memory_limit = SIZE_MAX;
  // Whether network libraries are told that the memory is CUDA's.
  bool poses_as_cuda = false;
  bool refuses_imports = false;
  bool refuses_pinning = false;
  // Whether streams pose as recording a graph.
  bool is_capturing = false;
};

struct Placement {
  // 0 or 1.
  int device = 0;
  // False stands for managed, stream-ordered and VMM memory.
  bool exportable = true;
};

class Controls {
 public:
  // Null when the memory limit is reached. The lowest free address is used, so addresses come back.
  virtual void* allocate(std::size_t bytes, Placement placement) = 0;
  virtual void release(void* memory) = 0;
  // Copies at once, between memory of any kind.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  // Where bytes of any kind really are, for a test double of a network card.
  virtual void* resolve(const void* address, std::size_t bytes) = 0;
  // Destroys the contexts with all their memory, as cudaDeviceReset does.
  virtual void reset() = 0;

  // A stream of device 0. It runs its work in order, on a thread of its own.
  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) = 0;
  virtual void enqueue(void* stream, void (*work)(void*), void* argument) = 0;
  virtual void synchronize(void* stream) = 0;

  Counters counters;
  Usage usage;
  Settings settings;

 protected:
  ~Controls() = default;
};

}  // namespace skua::test_device
