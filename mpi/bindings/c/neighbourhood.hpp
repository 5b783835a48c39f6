#pragma once

#include "mpi/bindings/kinds/operands.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/topo/neighbourhood.hpp"
#include "mpi/topo/topology.hpp"

// A rank with no sources, or no destinations, may pass anything for that side.
namespace skua::bindings {

inline coll::Blocks blocks_for(const BlocksOperand& operand, int neighbours) {
  return neighbours == 0 ? coll::Blocks() : operand.blocks(neighbours);
}

inline Request* neighbour_allgather(coll::Form form, const Operand& send, const BlocksOperand& receive,
                                    Communicator& comm) {
  const topo::Topology& topology = topo::Topology::of(comm);
  const Buffer own = topology.outdegree() == 0 ? Buffer{} : send.buffer();
  return topo::exchange_with_neighbours(form, coll::Blocks::repeat(own),
                                        blocks_for(receive, topology.indegree()), comm);
}

inline Request* neighbour_alltoall(coll::Form form, const BlocksOperand& send, const BlocksOperand& receive,
                                   Communicator& comm) {
  const topo::Topology& topology = topo::Topology::of(comm);
  const coll::Blocks outgoing = blocks_for(send, topology.outdegree());
  return topo::exchange_with_neighbours(form, outgoing, blocks_for(receive, topology.indegree()), comm);
}

}  // namespace skua::bindings
