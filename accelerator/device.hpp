#pragma once

#include <optional>
#include <span>
#include <vector>

#include "accelerator/import_cache.hpp"
#include "accelerator/interface.hpp"
#include "mpi/base/threading.hpp"
#include "mpi/base/units.hpp"

namespace skua::accelerator {

// One of the program's device contexts, with what the library keeps in it. It lasts as long as the process.
// Work is done on it through a Queue.
class Device {
 public:
  static Device& of(Engine& engine) {
    Device* known = engine.device.load(std::memory_order_acquire);
    return known != nullptr ? *known : adopt(engine);
  }

  GpuId gpu() const { return engine_.gpu(); }
  bool is_time_sliced() const;

  // Nothing if other processes cannot map these bytes, which is no fault: they are then staged.
  std::optional<Export> export_range(const std::byte* address, std::size_t bytes);

  // Nothing for managed and other special memory, which network libraries may take wrongly.
  std::optional<NativeMemory> describe(std::byte* address, std::size_t bytes);

  // Makes copies to and from `memory` faster if it can. It must stay mapped until it is unpinned, as
  // release_devices() does too.
  void pin(std::span<std::byte> memory);

 private:
  friend class Mapping;
  friend class DeviceScratch;
  friend class ProgramStream;
  friend class Queue;
  friend bool unpin(std::byte* memory);
  friend bool release_idle_mappings();
  friend void release_devices();

  explicit Device(Engine& engine) : engine_(engine), imports_(engine) {}
  static Device& adopt(Engine& engine);

  // Throws unless the engine's call went well.
  void check(Status status, const char* action) const;
  // The allocation that holds all these bytes, if it is of the ordinary kind.
  std::optional<Allocation> find_plain_locked(const std::byte* address, std::size_t bytes);
  void pin_locked(std::span<std::byte> memory);
  // Null if the device is full or a stream is held.
  std::byte* allocate_locked(std::size_t bytes);
  void release_all();

  Engine& engine_;
  Device* older_ = nullptr;
  OptionalMutex mutex_;
  ImportCache imports_;
  // By allocation id, modulo the size.
  std::array<std::optional<Export>, 32> recent_exports_;
  // Sorted, and with those that could not be pinned.
  std::vector<std::byte*> pinned_;
  std::byte* host_stage_ = nullptr;
  std::byte* device_stage_ = nullptr;
  std::vector<std::span<std::byte>> spare_scratch_;
  std::size_t scratch_bytes_ = 0;
};

// Device memory for the length of one operation. Freeing it would wait for the program's streams, so the
// device keeps it for the next.
class DeviceScratch {
 public:
  DeviceScratch(Device& device, std::size_t bytes);
  ~DeviceScratch();
  DeviceScratch(const DeviceScratch&) = delete;
  DeviceScratch& operator=(const DeviceScratch&) = delete;

  // Null if there is no room.
  std::byte* address() const { return block_.data(); }

 private:
  Device& device_;
  std::span<std::byte> block_;
};

// Whole pages, which can be pinned, for std::free to release. `bytes` is a multiple of `largest_page`.
inline constexpr std::size_t largest_page = 64 * KiB;
std::byte* allocate_host_pages(std::size_t bytes);

// The component in use. Null while the process cannot have device memory.
Driver* find_driver();

// Another process's device memory, usable on a device of this one for as long as the object lives.
class Mapping {
 public:
  Mapping(Device& device, const Export& source);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  // Null if the memory cannot be mapped, as between GPUs without peer access.
  std::byte* address() const { return address_; }

 private:
  Device& device_;
  ImportCache::Entry* entry_ = nullptr;
  std::byte* address_ = nullptr;
};

// Undoes Device::pin on every device. False if a held stream keeps it from doing so for now.
bool unpin(std::byte* memory);

// Closes the mappings that have not been used lately. Returns whether any remain.
bool release_idle_mappings();

// Gives back all that the library holds on devices. They can be used again afterwards.
void release_devices();

}  // namespace skua::accelerator
