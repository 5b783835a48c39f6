#pragma once

#include "mpi/core/lane.hpp"

namespace skua::p2p {

// Has the lane's progress release mappings of other ranks' device memory as they fall idle, until none is
// left. Call it after using one, with the lane's lock held.
void watch_device_mappings(Lane& lane);

// The bytes of messages that were copied straight from such a mapping.
inline std::atomic<std::uint64_t> bytes_from_mappings = 0;

}  // namespace skua::p2p
