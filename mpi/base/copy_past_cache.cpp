#include "mpi/base/copy_past_cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "mpi/base/units.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace skua {

bool outgrows_cache(std::size_t bytes) {
  // AMD reports all chiplets' caches together, but a core can use only its own.
  static const std::size_t cache = std::clamp<long>(sysconf(_SC_LEVEL3_CACHE_SIZE), 8 * MiB, 32 * MiB);
  return bytes >= cache / 2;
}

bool outgrows_core_cache(std::size_t bytes) {
  static const std::size_t cache = std::max<long>(sysconf(_SC_LEVEL2_CACHE_SIZE), 1 * MiB);
  return bytes > cache / 2;
}

void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __x86_64__
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  std::memcpy(to, from, done);
  const auto copy_line = [&](std::size_t offset) {
    const auto* in = reinterpret_cast<const __m128i*>(from + offset);
    auto* out = reinterpret_cast<__m128i*>(to + offset);
#pragma GCC unroll 4
    for (int quarter = 0; quarter < 4; ++quarter)
      _mm_stream_si128(out + quarter, _mm_loadu_si128(in + quarter));
  };
  // Two halves side by side keep more reads in flight.
  const std::size_t half = (bytes - done) / (2 * cache_line) * cache_line;
  for (std::size_t offset = done; offset < done + half; offset += cache_line) {
    copy_line(offset);
    copy_line(offset + half);
  }
  done += 2 * half;
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace skua
