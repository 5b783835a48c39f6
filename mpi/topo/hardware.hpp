#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "mpi/core/info.hpp"

// Where in its node this process is bound. hwloc reads the node when that is first asked.
namespace skua::topo {

// The kinds of resource are numbered from 0, the whole node, down to the hardware thread.
inline constexpr int resource_kinds = 9;
inline constexpr int whole_node = 0;

// Such as "hwloc://Core".
std::string resource_name(int kind);
// Takes what resource_name() gives and its usual other spelling, in any case, with or without the prefix.
std::optional<int> find_resource(std::string_view name);

// For each kind, the one resource that holds all of this process's CPUs, as a number that all processes of
// the node agree on. It is `undefined` if no single one does.
using Location = std::array<int, resource_kinds>;
Location current_location();

// MPI_Get_hw_resource_info.
Ref<Info> describe_location();

}  // namespace skua::topo
