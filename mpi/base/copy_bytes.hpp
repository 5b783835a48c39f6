#pragma once

#include <cstddef>
#include <cstring>

namespace skua {

// memcpy that copies the sizes of most messages without a call, and accepts null pointers with no bytes.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  auto* out = static_cast<std::byte*>(to);
  const auto* in = static_cast<const std::byte*>(from);
  const auto copy_both_ends = [&](std::size_t width) {
    std::memcpy(out, in, width);
    std::memcpy(out + bytes - width, in + bytes - width, width);
  };
  if (bytes >= 8 && bytes <= 16) {
    copy_both_ends(8);
  } else if (bytes >= 4 && bytes < 8) {
    copy_both_ends(4);
  } else if (bytes != 0) {
    std::memcpy(out, in, bytes);
  }
}

}  // namespace skua
