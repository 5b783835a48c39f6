#pragma once

#include <cstddef>
#include <cstdint>

namespace skua::accelerator {

enum class MemoryKind : std::uint8_t { host, cuda, rocm, other };

// Which GPU a vendor's own libraries mean.
struct GpuNumber {
  MemoryKind kind = MemoryKind::host;
  int ordinal = 0;
};

// A run of bytes, as a library that can take GPU memory needs to have it described.
struct NativeMemory {
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  GpuNumber gpu;

  bool is_on_host() const { return gpu.kind == MemoryKind::host; }
};

}  // namespace skua::accelerator
