#include "mpi/bindings/abi/openmpi/extensions.hpp"

#include <hwloc.h>
#include <sched.h>

#include <array>
#include <fstream>

namespace skua::bindings {
namespace {

// For the most CPUs that Linux takes.
using CpuMask = std::array<unsigned long, 8192 / (8 * sizeof(unsigned long))>;

CpuMask current_mask() noexcept {
  CpuMask mask{};
  sched_getaffinity(0, sizeof mask, reinterpret_cast<cpu_set_t*>(mask.data()));
  return mask;
}

const CpuMask mask_at_start = current_mask();

std::string describe(const CpuMask& mask) {
  char list[OMPI_AFFINITY_STRING_MAX];
  hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
  hwloc_bitmap_from_ulongs(cpus, mask.size(), mask.data());
  hwloc_bitmap_list_snprintf(list, sizeof list, cpus);
  hwloc_bitmap_free(cpus);
  return concat("CPUs ", list);
}

}  // namespace

std::string cpus_at_start() { return describe(mask_at_start); }

std::string allowed_cpus() { return describe(current_mask()); }

std::string online_cpus() {
  std::string list;
  std::ifstream("/sys/devices/system/cpu/online") >> list;
  return "CPUs " + list;
}

}  // namespace skua::bindings
