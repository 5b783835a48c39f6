#pragma once

#include <cstddef>

#include "mpi/core/constants.hpp"

namespace skua {

// What a finished operation reports. The default is MPI's empty status.
struct Status {
  int source = any_source;
  int tag = any_tag;
  std::size_t bytes = 0;
  bool cancelled = false;
};

}  // namespace skua
