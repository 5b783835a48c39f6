#include "accelerator/device.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "accelerator/holds.hpp"
#include "accelerator/program_stream.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"

namespace skua::accelerator {
namespace {

std::mutex adopting;
std::atomic<Device*> newest_device = nullptr;

// Not the process id, which ranks in separate containers may share.
std::int64_t own_name() {
  static const auto name = static_cast<std::int64_t>(mix(0, random_token()));
  return name;
}

}  // namespace

Device& Device::adopt(Engine& engine) {
  const std::lock_guard guard(adopting);
  if (engine.device != nullptr) return *engine.device;
  auto* device = new Device(engine);
  device->older_ = newest_device;
  newest_device = device;
  engine.device = device;
  return *device;
}

void Device::check(Status status, const char* action) const {
  if (status == Status::ok) return;
  fail(status == Status::out_of_memory ? ErrorClass::no_mem : ErrorClass::other, "the GPU could not ", action,
       ": ", engine_.failure());
}

bool Device::is_time_sliced() const { return *parameters().device_time_sliced && engine_.is_time_sliced(); }

std::optional<Allocation> Device::find_plain_locked(const std::byte* address, std::size_t bytes) {
  Allocation allocation;
  if (engine_.find_exportable(address, allocation) != Status::ok) return {};
  if (bytes > allocation.bytes - static_cast<std::size_t>(address - allocation.base)) return {};
  return allocation;
}

std::optional<NativeMemory> Device::describe(std::byte* address, std::size_t bytes) {
  const Guard guard(mutex_);
  if (!find_plain_locked(address, bytes)) return {};
  return NativeMemory{address, bytes, engine_.number()};
}

std::optional<Export> Device::export_range(const std::byte* address, std::size_t bytes) {
  if (!*parameters().device_ipc) return {};
  const Guard guard(mutex_);
  const std::optional<Allocation> found = find_plain_locked(address, bytes);
  if (!found) return {};
  const Allocation& allocation = *found;

  std::optional<Export>& recent = recent_exports_[allocation.id % recent_exports_.size()];
  if (!recent || recent->allocation.id != allocation.id) {
    ExportHandle handle{};
    if (engine_.export_memory(allocation, handle) != Status::ok) return {};
    recent = Export{.handle = handle, .owner = own_name(), .allocation = allocation};
  }
  recent->offset = static_cast<std::size_t>(address - allocation.base);
  return recent;
}

void Device::pin(std::span<std::byte> memory) {
  const Guard guard(mutex_);
  pin_locked(memory);
}

void Device::pin_locked(std::span<std::byte> memory) {
  const auto place = std::lower_bound(pinned_.begin(), pinned_.end(), memory.data());
  if (place != pinned_.end() && *place == memory.data()) return;
  // Copies work on unpinned memory too.
  if (const NoHolds no_holds; no_holds) {
    pinned_.insert(place, memory.data());
    engine_.pin(memory.data(), memory.size());
  }
}

std::byte* Device::allocate_locked(std::size_t bytes) {
  const NoHolds no_holds;
  std::byte* memory = nullptr;
  const Status status = no_holds ? engine_.allocate(bytes, memory) : Status::out_of_memory;
  if (status == Status::out_of_memory) return nullptr;
  check(status, "allocate memory");
  return memory;
}

void Device::release_all() {
  const Guard guard(mutex_);
  imports_.close_unused_since(ImportCache::Clock::time_point::max());
  if (engine_.is_alive()) {
    for (std::byte* memory : pinned_) engine_.unpin(memory);
    if (device_stage_ != nullptr) engine_.release(device_stage_);
    for (const std::span block : spare_scratch_) engine_.release(block.data());
  }
  for (const std::span block : std::exchange(spare_scratch_, {})) scratch_bytes_ -= block.size();
  pinned_.clear();
  device_stage_ = nullptr;
  std::free(host_stage_);
  host_stage_ = nullptr;
}

// Sizes are powers of two, so that a series of growing operations leaves few blocks behind.
DeviceScratch::DeviceScratch(Device& device, std::size_t bytes) : device_(device) {
  const std::size_t size = std::bit_ceil(std::max(bytes, 2 * MiB));
  const Guard guard(device.mutex_);
  auto& spare = device.spare_scratch_;
  const auto fitting = std::ranges::lower_bound(spare, size, {}, &std::span<std::byte>::size);
  if (fitting != spare.end()) {
    block_ = *fitting;
    spare.erase(fitting);
  } else if (device.scratch_bytes_ + size <= *parameters().device_scratch_limit) {
    if (std::byte* memory = device.allocate_locked(size)) block_ = {memory, size};
    device.scratch_bytes_ += block_.size();
  }
}

DeviceScratch::~DeviceScratch() {
  if (block_.empty()) return;
  const Guard guard(device_.mutex_);
  auto& spare = device_.spare_scratch_;
  spare.insert(std::ranges::lower_bound(spare, block_.size(), {}, &std::span<std::byte>::size), block_);
}

Mapping::Mapping(Device& device, const Export& source) : device_(device) {
  const Guard guard(device.mutex_);
  entry_ = device.imports_.acquire(source);
  if (entry_ != nullptr) address_ = entry_->base + source.offset;
}

Mapping::~Mapping() {
  if (entry_ == nullptr) return;
  const Guard guard(device_.mutex_);
  ImportCache::give_back(*entry_);
}

std::byte* allocate_host_pages(std::size_t bytes) {
  void* pages = std::aligned_alloc(largest_page, bytes);
  if (pages == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(pages);
}

bool unpin(std::byte* memory) {
  for (Device* device = newest_device; device != nullptr; device = device->older_) {
    const Guard guard(device->mutex_);
    const NoHolds no_holds;
    if (!no_holds) return false;
    if (std::erase(device->pinned_, memory) != 0 && device->engine_.is_alive()) device->engine_.unpin(memory);
  }
  return true;
}

bool release_idle_mappings() {
  const auto time = ImportCache::Clock::now() - std::chrono::milliseconds(*parameters().device_ipc_idle_ms);
  bool remain = false;
  for (Device* device = newest_device; device != nullptr; device = device->older_) {
    const Guard guard(device->mutex_);
    device->imports_.close_unused_since(time);
    remain |= !device->imports_.is_empty();
  }
  return remain;
}

void release_devices() {
  ProgramStream::release_all();
  for (Device* device = newest_device; device != nullptr; device = device->older_) device->release_all();
}

}  // namespace skua::accelerator
