#pragma once

#include <cstring>

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/requests.hpp"

namespace skua::bindings {

// A status has the same bytes in every language.
inline void copy_status(const void* from, void* to) { std::memcpy(to, from, sizeof(MPI_Status)); }

}  // namespace skua::bindings
