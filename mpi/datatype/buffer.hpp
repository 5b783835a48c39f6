#pragma once

#include <cstddef>
#include <span>

#include "accelerator/locate.hpp"
#include "mpi/base/odds.hpp"
#include "mpi/datatype/datatype.hpp"

namespace skua {

// What every call that moves data is given. It owns nothing, and send buffers are never written.
struct Buffer {
  std::byte* address = nullptr;
  Count count = 0;
  const Datatype* type = &Datatype::byte();
  // Null for memory that the CPU can touch.
  accelerator::Device* device = nullptr;

  // The program's memory, of whichever kind it turns out to be.
  static Buffer of(const void* address, Count count, const Datatype& type) {
    Buffer buffer{static_cast<std::byte*>(const_cast<void*>(address)), count, &type};
    if (rarely(accelerator::may_have_devices()) && count != 0)
      buffer.device = accelerator::locate(buffer.data());
    return buffer;
  }
  static Buffer of_bytes(const void* address, std::size_t bytes, accelerator::Device* device = nullptr) {
    return {static_cast<std::byte*>(const_cast<void*>(address)), static_cast<Count>(bytes), &Datatype::byte(),
            device};
  }

  // The size of the packed form.
  std::size_t bytes() const { return static_cast<std::size_t>(count) * type->size(); }
  // The first byte of a dense buffer.
  std::byte* data() const { return displace(address, type->true_lower_bound()); }
  bool is_dense() const { return type->is_dense(); }
  // True if memcpy on data() is all that packing takes.
  bool is_plain() const { return is_dense() && device == nullptr; }

  Buffer slice(Count first, Count elements) const {
    return {displace(address, first * type->extent()), elements, type, device};
  }

  // By way of integers, because MPI_BOTTOM is the null pointer.
  static std::byte* displace(std::byte* base, Displacement bytes) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
  }
};

// Copies bytes [offset, offset + out.size()) of the packed form to host memory. Any byte may start a range.
void pack(const Buffer& from, std::size_t offset, std::span<std::byte> out);
// The reverse of pack.
void unpack(const Buffer& to, std::size_t offset, std::span<const std::byte> in);
// Copies the first `bytes` of the packed form between buffers of any layout and memory kind.
void copy(const Buffer& from, const Buffer& to, std::size_t bytes);

}  // namespace skua
