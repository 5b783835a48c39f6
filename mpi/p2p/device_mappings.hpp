#pragma once

#include "mpi/core/lane.hpp"

namespace skua::p2p {

// Has the lane's progress release mappings of other ranks' device memory as they fall idle, until none is
// left. Call it after using one, with the lane's lock held.
void watch_device_mappings(Lane& lane);

}  // namespace skua::p2p
