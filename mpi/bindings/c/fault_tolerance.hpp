#pragma once

#include <climits>

#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/ft/recovery.hpp"

namespace skua::bindings {

inline Request& begin_shrinking(Communicator& comm, const Out<kind::Comm, MPI_Comm>& handle) {
  Ref<Communicator> shrunk;
  Request& request = ft::ishrink(comm, shrunk);
  handle = std::move(shrunk);
  return request;
}

}  // namespace skua::bindings
