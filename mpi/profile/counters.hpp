#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "mpi/base/descriptor.hpp"

namespace skua::profile {

inline constexpr std::array counter_names = {"Cycles", "Instructions", "Cache misses", "Branch misses"};

struct HardwareCounts {
  // By counter_names, and -1 for what was not counted.
  std::array<std::int64_t, counter_names.size()> values{-1, -1, -1, -1};
  // The errno of the first counter that the kernel refused.
  std::int64_t refusal = 0;
};

// One of perf_event's counts, in user space, of this thread and those that it starts from now on.
class Counter {
 public:
  Counter(std::uint32_t type, std::uint64_t event);

  int refusal() const { return refusal_; }
  // Scaled up if the counter had to take turns with others. -1 if it never ran.
  std::int64_t read() const;

 private:
  Descriptor file_;
  int refusal_ = 0;
};

class HardwareCounters {
 public:
  HardwareCounters();
  HardwareCounts read() const;

 private:
  std::array<Counter, counter_names.size()> counters_;
};

std::string explain_refusal(int error_number);

}  // namespace skua::profile
