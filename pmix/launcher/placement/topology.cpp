#include "pmix/launcher/placement/topology.hpp"

#include <hwloc.h>

#include <array>
#include <cstdlib>

#include "mpi/base/error.hpp"

namespace skua::launcher {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

// By Level.
constexpr std::array object_types = {HWLOC_OBJ_PU,      HWLOC_OBJ_CORE,    HWLOC_OBJ_L1CACHE,
                                     HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE,
                                     HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE};

Bitmap bitmap_of(const CpuSet& cpus) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
  return bitmap;
}

CpuSet cpus_of(hwloc_const_bitmap_t bitmap) {
  CpuSet cpus;
  for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0; cpu = hwloc_bitmap_next(bitmap, cpu))
    cpus.push_back(cpu);
  return cpus;
}

hwloc_topology_t new_topology() {
  // The plugins take longer to load than the rest of a launch, and gl connects to X displays. The x86
  // component visits every CPU to learn what Linux has already told.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  setenv("HWLOC_COMPONENTS", "-gl,-x86", 1);
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) fail_system("cannot start hwloc");
  return topology;
}

}  // namespace

Topology::Topology() : handle_(new_topology(), hwloc_topology_destroy) {}

void Topology::load() {
  if (hwloc_topology_load(handle()) != 0) fail_system("cannot read the machine's topology");
}

Topology Topology::of_this_machine(bool needs_caches) {
  Topology topology;
  if (!needs_caches) hwloc_topology_set_cache_types_filter(topology.handle(), HWLOC_TYPE_FILTER_KEEP_NONE);
  topology.load();
  const Bitmap allowed = bitmap_of({});
  if (hwloc_get_cpubind(topology.handle(), allowed.get(), HWLOC_CPUBIND_THREAD) == 0) {
    topology.restrict_to(cpus_of(allowed.get()));
  }
  return topology;
}

Topology Topology::synthetic(const std::string& description) {
  Topology topology;
  if (hwloc_topology_set_synthetic(topology.handle(), description.c_str()) != 0) fail_system(description);
  topology.load();
  return topology;
}

Topology Topology::with_devices(const char* xml_file) {
  Topology topology;
  if (xml_file != nullptr && hwloc_topology_set_xml(topology.handle(), xml_file) != 0) fail_system(xml_file);
  hwloc_topology_set_flags(topology.handle(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_type_filter(topology.handle(), HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  topology.load();
  return topology;
}

int Topology::distance(const CpuSet& cpus, const std::string& bus_id) const {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(handle(), bus_id.c_str());
  hwloc_obj_t part = device != nullptr && !cpus.empty() ? hwloc_get_non_io_ancestor_obj(handle(), device)
                                                        : hwloc_get_root_obj(handle());
  const Bitmap wanted = bitmap_of(cpus);
  while (part->parent != nullptr && hwloc_bitmap_isincluded(wanted.get(), part->cpuset) == 0)
    part = part->parent;
  return hwloc_bitmap_weight(part->cpuset);
}

std::vector<CpuSet> Topology::parts(Level level) const {
  std::vector<CpuSet> found;
  const hwloc_obj_type_t type = object_types.at(static_cast<std::size_t>(level));
  for (hwloc_obj_t object = nullptr;
       (object = hwloc_get_next_obj_by_type(handle(), type, object)) != nullptr;) {
    CpuSet cpus = cpus_of(object->cpuset);
    // A NUMA node may have no CPUs, or those of its neighbour.
    if (!cpus.empty() && (found.empty() || found.back() != cpus)) found.push_back(std::move(cpus));
  }
  if (!found.empty()) return found;
  return parts(level == Level::core ? Level::hwthread : static_cast<Level>(static_cast<int>(level) + 1));
}

void Topology::restrict_to(const CpuSet& cpus) {
  if (hwloc_topology_restrict(handle(), bitmap_of(cpus).get(), 0) != 0) {
    fail_system("cannot keep to CPUs " + cpu_list_text(cpus));
  }
}

std::string cpu_list_text(const CpuSet& cpus) {
  char* text = nullptr;
  hwloc_bitmap_list_asprintf(&text, bitmap_of(cpus).get());
  return std::unique_ptr<char, void (*)(void*)>(text, std::free).get();
}

}  // namespace skua::launcher
