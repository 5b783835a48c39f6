#pragma once

#include <string_view>
#include <vector>

#include "pmix/launcher/placement/placement.hpp"
#include "pmix/launcher/placement/topology.hpp"

namespace skua::launcher {

// The CPUs of a slot list: logical cores ("0-2,5"), or those of a socket ("1:0-2", "1:*"), joined by ";".
CpuSet cpus_of_slots(const Topology& topology, const Placement& placement, std::string_view slots);

// How many ranks fill the machine.
int rank_capacity(const Topology& topology, const Placement& placement);

// The CPUs that each of a node's ranks is bound to. An empty set leaves a rank unbound.
std::vector<CpuSet> bind_ranks(const Topology& topology, const Placement& placement, int rank_count);

}  // namespace skua::launcher
