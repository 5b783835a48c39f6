#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "accelerator/jobs.hpp"
#include "accelerator/native_memory.hpp"

// What an accelerator component provides. It is mechanism only: every choice of path is made by the library.
namespace skua::accelerator {

class Device;

enum class Status { ok, out_of_memory, failed };

// Equal in two processes exactly if they use the same GPU.
using GpuId = std::array<std::byte, 16>;

// Lets another process on the node map an allocation.
using ExportHandle = std::array<std::byte, 64>;

// One of the program's streams: the value of its cudaStream_t or hipStream_t.
enum class StreamHandle : std::uintptr_t {};

// One allocation as the driver knows it, which may be a whole pool of the program's.
struct Allocation {
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  // Never used twice in a process, though addresses are.
  std::uint64_t id = 0;
};

// `count` rows of `width` bytes. The pitches are at least `width` and at most `max_pitch`.
struct Rows {
  static constexpr std::size_t max_pitch = INT32_MAX;

  std::byte* to;
  std::size_t to_pitch;
  const std::byte* from;
  std::size_t from_pitch;
  std::size_t width;
  std::size_t count;
};

// A queue of the library's own in one of the program's device contexts. One thread uses it at a time.
class Engine {
 public:
  // Set by the library, and kept here so that locating an address needs no search.
  std::atomic<Device*> device = nullptr;

  virtual GpuId gpu() const noexcept = 0;
  virtual GpuNumber number() const noexcept = 0;
  // True if processes that share this GPU take turns on it, so that a kernel costs a switch of context.
  virtual bool is_time_sliced() const noexcept = 0;
  // False once the program has destroyed the context, and with it all that was made through this engine.
  virtual bool is_alive() const noexcept = 0;
  // Why this thread's last call failed.
  virtual const char* failure() const noexcept = 0;

  virtual Status allocate(std::size_t bytes, std::byte*& memory) noexcept = 0;
  virtual Status release(std::byte* memory) noexcept = 0;
  // Makes whole pages of host memory reachable by the copy engines of every device.
  virtual Status pin(std::byte* memory, std::size_t bytes) noexcept = 0;
  virtual Status unpin(std::byte* memory) noexcept = 0;

  // Fails for memory of a kind that cannot be exported.
  virtual Status find_exportable(const std::byte* address, Allocation& allocation) noexcept = 0;
  virtual Status export_memory(const Allocation& allocation, ExportHandle& handle) noexcept = 0;
  virtual Status import_memory(const ExportHandle& handle, std::byte*& base) noexcept = 0;
  virtual Status close_import(std::byte* base) noexcept = 0;

  // These run in order, and are known to have run only after wait(). Copies take memory of any kind,
  // kernels only memory of this device and its imports.
  virtual Status copy(std::byte* to, const std::byte* from, std::size_t bytes) noexcept = 0;
  virtual Status copy_rows(const Rows& rows) noexcept = 0;
  virtual Status launch(const PackJob& job) noexcept = 0;
  virtual Status launch(const ReduceJob& job) noexcept = 0;
  virtual Status wait() noexcept = 0;

  // The first launch does this too.
  virtual Status load_kernels() noexcept = 0;

  // The rest is for the program's streams. Any thread may call it at any time after load_kernels().

  // Pins whole pages, which kernels and the two calls on words then reach at `mapped`.
  virtual Status map(std::byte* memory, std::size_t bytes, std::byte*& mapped) noexcept = 0;
  virtual Status is_capturing(StreamHandle stream, bool& answer) noexcept = 0;
  virtual Status copy(StreamHandle stream, std::byte* to, const std::byte* from,
                      std::size_t bytes) noexcept = 0;
  virtual Status launch(StreamHandle stream, const PackJob& job) noexcept = 0;
  // Stores 32 bits once all earlier work is visible to the host.
  virtual Status write_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept = 0;
  // Holds later work back until 32 bits are at least `value`, counting cyclically.
  virtual Status await_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept = 0;

 protected:
  ~Engine() = default;
};

struct GpuSummary {
  std::string name;
  // Such as "0000:3b:00.0".
  std::string bus_id;
  bool is_time_sliced;
  // Whether it can map the memory of each GPU.
  std::vector<bool> reaches;
};

// A vendor's driver. Its engines last as long as the process.
class Driver {
 public:
  // Sets `engine` to the one for the context that owns `address`, or to null for host memory.
  // It never initialises the driver, and any thread may call it at any time.
  virtual Status classify(const void* address, Engine*& engine) noexcept = 0;
  // Initialises the driver and lists the GPUs that this process may use.
  virtual Status survey(std::vector<GpuSummary>& gpus) noexcept = 0;
  // The name of the vendor's type for a stream, such as "cudaStream_t".
  virtual const char* stream_type() const noexcept = 0;
  virtual Status find_owner(StreamHandle stream, Engine*& engine) noexcept = 0;
  // Why this thread's last call failed.
  virtual const char* failure() const noexcept = 0;

 protected:
  ~Driver() = default;
};

}  // namespace skua::accelerator
