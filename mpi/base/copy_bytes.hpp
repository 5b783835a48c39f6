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

// For memory that another core has read and will read again. An ordinary store fetches each line from that
// core first; x86's string copy replaces whole lines, which is up to four times as fast between chiplets.
inline void copy_to_shared(void* to, const void* from, std::size_t bytes) {
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  if (bytes >= 1024) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    return;
  }
#endif
  copy_bytes(to, from, bytes);
}

}  // namespace skua
