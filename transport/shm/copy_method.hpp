#pragma once

#include "mpi/base/parameters.hpp"
#include "transport/processes.hpp"

namespace skua::transport::shm {

// Whether two copies through shared memory, one on each core, beat pinning small pages for one copy by
// cross-memory attach.
inline bool ring_beats_cross_memory() {
  return *parameters().shm_prefer_ring && !node_load().is_oversubscribed();
}

}  // namespace skua::transport::shm
