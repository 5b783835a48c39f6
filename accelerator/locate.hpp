#pragma once

#include <string_view>

#include "accelerator/library_watch.hpp"

namespace skua::accelerator {

class Device;

// Quiet for as long as this process cannot have device memory.
[[gnu::visibility("hidden")]] extern constinit LibraryWatch driver_watch;

Device* locate_with_driver(const void* address);

inline bool may_have_devices() { return !driver_watch.is_quiet(); }

// The device that owns `address`, or null if the CPU can read and write it.
// A process that has loaded no GPU driver pays two loads.
inline Device* locate(const void* address) {
  if (!may_have_devices()) [[likely]]
    return nullptr;
  return locate_with_driver(address);
}

// Whether buffers of a vendor such as "cuda" would work: its component is allowed and installed, and the
// node has its driver. This loads the driver's library and does not initialise it.
bool is_supported(std::string_view vendor);

}  // namespace skua::accelerator
