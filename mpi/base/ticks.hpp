#pragma once

#include <chrono>
#include <cstdint>

namespace skua {

// A clock for rough judgements of short intervals. It ticks one to four times a nanosecond, and takes a third
// as long to read as steady_clock.
inline std::int64_t ticks() {
#ifdef __x86_64__
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
  return 3 * std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
}

}  // namespace skua
