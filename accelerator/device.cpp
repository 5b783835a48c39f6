#include "accelerator/device.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"

namespace skua::accelerator {
namespace {

std::mutex adopting;
std::atomic<Device*> newest_device = nullptr;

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

std::optional<Export> Device::export_range(const std::byte* address, std::size_t bytes) {
  if (!*parameters().device_ipc) return {};
  const Guard guard(mutex_);
  Allocation allocation;
  if (engine_.find_exportable(address, allocation) != Status::ok) return {};
  const auto offset = static_cast<std::size_t>(address - allocation.base);
  if (bytes > allocation.bytes - offset) return {};

  std::optional<Export>& recent = recent_exports_[allocation.id % recent_exports_.size()];
  if (!recent || recent->allocation.id != allocation.id) {
    ExportHandle handle{};
    if (engine_.export_memory(allocation, handle) != Status::ok) return {};
    recent = Export{.handle = handle, .owner = getpid(), .allocation = allocation};
  }
  recent->offset = offset;
  return recent;
}

void Device::pin(std::span<std::byte> memory) {
  const Guard guard(mutex_);
  pin_locked(memory);
}

void Device::pin_locked(std::span<std::byte> memory) {
  const auto place = std::lower_bound(pinned_.begin(), pinned_.end(), memory.data());
  if (place != pinned_.end() && *place == memory.data()) return;
  pinned_.insert(place, memory.data());
  // Copies work on unpinned memory too.
  engine_.pin(memory.data(), memory.size());
}

void Device::release_all() {
  const Guard guard(mutex_);
  imports_.close_unused_since(ImportCache::Clock::time_point::max());
  if (engine_.is_alive()) {
    for (std::byte* memory : pinned_) engine_.unpin(memory);
    if (device_stage_ != nullptr) engine_.release(device_stage_);
  }
  pinned_.clear();
  device_stage_ = nullptr;
  std::free(host_stage_);
  host_stage_ = nullptr;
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
  for (Device* device = newest_device; device != nullptr; device = device->older_) device->release_all();
}

}  // namespace skua::accelerator
