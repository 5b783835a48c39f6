#pragma once

#include "mpi/core/communicator.hpp"

namespace skua::topo {

enum class SplitType : int {
  none = undefined,
  shared = 221,
  hardware_unguided,
  hardware_guided,
  resource_guided
};

// MPI_Comm_split_type. `info` may be null. An unguided split notes there which resource it went by.
Ref<Communicator> split_type(Communicator& parent, SplitType type, int key, Info* info);

}  // namespace skua::topo
