#include "mpi/topo/hardware.hpp"

#include <dirent.h>
#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/core/constants.hpp"

namespace skua::topo {
namespace {

constexpr std::string_view provider = "hwloc://";

struct ResourceKind {
  hwloc_obj_type_t type;
  // Besides hwloc's own. Its parser is of no use, because it takes any word that starts like a name.
  std::string_view other_name;
};
constexpr ResourceKind kinds[resource_kinds] = {{HWLOC_OBJ_MACHINE, "mpi_shared_memory"},
                                                {HWLOC_OBJ_PACKAGE, "socket"},
                                                {HWLOC_OBJ_NUMANODE, "numa"},
                                                {HWLOC_OBJ_DIE, "die"},
                                                {HWLOC_OBJ_L3CACHE, "l3"},
                                                {HWLOC_OBJ_L2CACHE, "l2"},
                                                {HWLOC_OBJ_L1CACHE, "l1"},
                                                {HWLOC_OBJ_CORE, "core"},
                                                {HWLOC_OBJ_PU, "hwthread"}};

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;
// The CPUs of each resource of each kind, small resources first.
using Resources = std::array<std::vector<Bitmap>, resource_kinds>;

// Plugins are slow to load, one connects to X displays, and only the environment can keep them out. It is
// swapped for a copy that lives on, because setenv() would free memory that other threads may be reading.
Hwloc start_hwloc() {
  static char no_plugins[] = "HWLOC_PLUGINS_PATH=";
  static auto& variables = *new std::vector<char*>;
  variables = {no_plugins};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) variables.push_back(*entry);
  variables.push_back(nullptr);

  char** const original = std::exchange(environ, variables.data());
  hwloc_topology_t topology = nullptr;
  const int result = hwloc_topology_init(&topology);
  environ = original;
  if (result != 0) fail_system("cannot start hwloc");

  // The program's own use of hwloc may have loaded gl. x86 moves the thread to every CPU in turn.
  for (const char* component : {"gl", "x86"}) {
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  // Ranks in different control groups must see the same node.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  return {topology, hwloc_topology_destroy};
}

// The topology is not kept: while it lives, the program's own hwloc would have no plugins either.
Resources read_resources() {
  const Hwloc topology = start_hwloc();
  if (hwloc_topology_load(topology.get()) != 0) fail_system("cannot read the node's hardware");
  Resources resources;
  for (int kind = 0; kind < resource_kinds; ++kind) {
    for (hwloc_obj_t object = nullptr;
         (object = hwloc_get_next_obj_by_type(topology.get(), kinds[kind].type, object)) != nullptr;) {
      resources[kind].emplace_back(hwloc_bitmap_dup(object->cpuset), hwloc_bitmap_free);
    }
    // NUMA nodes may overlap, and the nearest is the one that counts.
    std::sort(resources[kind].begin(), resources[kind].end(), [](const Bitmap& a, const Bitmap& b) {
      return hwloc_bitmap_weight(a.get()) < hwloc_bitmap_weight(b.get());
    });
  }
  return resources;
}

const Resources& node_resources() {
  static const auto& resources = *new Resources(read_resources());
  return resources;
}

// Those of all threads together.
Bitmap allowed_cpus() {
  constexpr unsigned words = 8192 / (8 * sizeof(unsigned long));  // for the most CPUs that Linux takes
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir("/proc/self/task"), closedir);
  if (!threads) fail_system("cannot list this process's threads");
  unsigned long all[words] = {};
  while (const dirent* entry = readdir(threads.get())) {
    unsigned long own[words] = {};
    const std::optional thread = parse_integer(entry->d_name);
    if (!thread || sched_getaffinity(*thread, sizeof own, reinterpret_cast<cpu_set_t*>(own)) != 0) continue;
    for (unsigned word = 0; word < words; ++word) all[word] |= own[word];
  }
  Bitmap cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_bitmap_from_ulongs(cpus.get(), words, all);
  return cpus;
}

}  // namespace

std::string resource_name(int kind) { return concat(provider, hwloc_obj_type_string(kinds[kind].type)); }

std::optional<int> find_resource(std::string_view name) {
  std::string word = lower_case(trim(name));
  if (word.starts_with(provider)) word.erase(0, provider.size());
  for (int kind = 0; kind < resource_kinds; ++kind) {
    if (word == lower_case(hwloc_obj_type_string(kinds[kind].type)) || word == kinds[kind].other_name)
      return kind;
  }
  return std::nullopt;
}

Location current_location() {
  const Resources& resources = node_resources();
  const Bitmap cpus = allowed_cpus();
  hwloc_bitmap_and(cpus.get(), cpus.get(), resources[whole_node].front().get());
  Location location;
  for (int kind = 0; kind < resource_kinds; ++kind) {
    const std::vector<Bitmap>& candidates = resources[kind];
    const auto holder = std::find_if(candidates.begin(), candidates.end(), [&](const Bitmap& resource) {
      return hwloc_bitmap_isincluded(cpus.get(), resource.get());
    });
    location[kind] = holder == candidates.end() ? undefined : static_cast<int>(holder - candidates.begin());
  }
  return location;
}

Ref<Info> describe_location() {
  const Location location = current_location();
  Ref<Info> info = make_ref<Info>();
  for (int kind = 0; kind < resource_kinds; ++kind) {
    if (node_resources()[kind].empty()) continue;
    info->set(resource_name(kind), location[kind] == undefined ? "false" : "true");
  }
  return info;
}

}  // namespace skua::topo
