#include "mpi/profile/counters.hpp"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>

namespace skua::profile {

Counter::Counter(std::uint32_t type, std::uint64_t event) {
  perf_event_attr wanted{};
  wanted.type = type;
  wanted.size = sizeof wanted;
  wanted.config = event;
  wanted.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  wanted.inherit = 1;
  // A user without privileges may count no more.
  wanted.exclude_kernel = 1;
  wanted.exclude_hv = 1;
  const long opened = syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (opened < 0) refusal_ = errno;
  file_ = Descriptor(static_cast<int>(opened));
}

std::int64_t Counter::read() const {
  struct {
    std::uint64_t count, enabled, running;
  } reading{};
  if (refusal_ != 0 || ::read(file_.get(), &reading, sizeof reading) != sizeof reading ||
      reading.running == 0)
    return -1;
  const double scale = static_cast<double>(reading.enabled) / static_cast<double>(reading.running);
  return static_cast<std::int64_t>(static_cast<double>(reading.count) * scale);
}

HardwareCounters::HardwareCounters()
    : counters_{{{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
                 {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
                 {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
                 {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES}}} {}

HardwareCounts HardwareCounters::read() const {
  HardwareCounts counts;
  for (std::size_t index = 0; index < counters_.size(); ++index) {
    counts.values[index] = counters_[index].read();
    if (counts.refusal == 0) counts.refusal = counters_[index].refusal();
  }
  return counts;
}

std::string explain_refusal(int error_number) {
  switch (error_number) {
    case 0: return "other users of the counters left no turn";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP: return "the processor or the virtual machine does not offer them";
    case EACCES:
    case EPERM: return "kernel.perf_event_paranoid is above 2, or a container forbids perf_event_open";
    default: return std::string("perf_event_open: ") + std::strerror(error_number);
  }
}

}  // namespace skua::profile
