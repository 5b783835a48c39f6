#pragma once

#include <cstdint>

#include "mpi/core/extension.hpp"

namespace skua::coll::offload {

// What a series of collectives has of the component, once one has been offered to it.
struct Slot {
  std::uint64_t tickets = 0;
  std::uint64_t serving = 0;
  ExtensionSlot membership;
};

}  // namespace skua::coll::offload
