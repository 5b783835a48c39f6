#pragma once

#include "pmix/launcher/placement/hosts.hpp"
#include "pmix/launcher/system/environment.hpp"

namespace skua::launcher {

// Reads Slurm's "gpu[01-03,7],login".
std::vector<std::string> expand_node_list(std::string_view text);

// The nodes of the Slurm job that these variables describe, with a slot for each task. Empty outside one.
std::vector<Host> slurm_allocation(const Environment& environment);

}  // namespace skua::launcher
