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
  if (bytes >= 8 && bytes <= 16) [[likely]]
    return copy_both_ends(8);
  if (bytes < 8) {
    if (bytes >= 4) return copy_both_ends(4);
    if (bytes == 0) return;
    out[bytes / 2] = in[bytes / 2];
    return copy_both_ends(1);
  }
  if (bytes <= 32) return copy_both_ends(16);
  if (bytes <= 64) return copy_both_ends(32);
  std::memcpy(out, in, bytes);
}

// Takes a line from another core's cache ahead of time.
inline void prefetch_to_write(const void* line) {
#ifdef __x86_64__
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(line)));  // the builtin needs a compiler flag for it
#else
  __builtin_prefetch(line, 1);
#endif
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
