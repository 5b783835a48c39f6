#pragma once

#include "mpi/coll/collectives.hpp"

namespace skua::topo {

// Every neighbourhood collective: a block goes to each destination and one comes from each source.
// Returns the request, or null in the blocking form.
Request* exchange_with_neighbours(coll::Form form, const coll::Blocks& send, const coll::Blocks& receive,
                                  Communicator& comm);

}  // namespace skua::topo
