#pragma once

#include "mpi/bindings/kinds/operands.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/check/collectives.hpp"
#include "mpi/topo/neighbourhood.hpp"
#include "mpi/topo/topology.hpp"

// A rank with no sources, or no destinations, may pass anything for that side.
namespace skua::bindings {

inline coll::Blocks blocks_for(const BlocksOperand& operand, int neighbours) {
  return neighbours == 0 ? coll::Blocks() : operand.blocks(neighbours);
}

inline Request* exchange_blocks(coll::Form form, const coll::Blocks& send, const coll::Blocks& receive,
                                const topo::Topology& topology, Communicator& comm) {
  if (check::is_on) {
    check::exchange_with_neighbours({send, topology.destinations}, {receive, topology.sources},
                                    topology.kind == topo::Topology::Kind::cartesian, comm);
  }
  return topo::exchange_with_neighbours(form, send, receive, comm);
}

inline Request* neighbour_allgather(coll::Form form, const Operand& send, const BlocksOperand& receive,
                                    Communicator& comm) {
  const topo::Topology& topology = topo::Topology::of(comm);
  const Buffer own = topology.outdegree() == 0 ? Buffer{} : send.buffer();
  return exchange_blocks(form, coll::Blocks::repeat(own), blocks_for(receive, topology.indegree()), topology,
                         comm);
}

inline Request* neighbour_alltoall(coll::Form form, const BlocksOperand& send, const BlocksOperand& receive,
                                   Communicator& comm) {
  const topo::Topology& topology = topo::Topology::of(comm);
  const coll::Blocks outgoing = blocks_for(send, topology.outdegree());
  return exchange_blocks(form, outgoing, blocks_for(receive, topology.indegree()), topology, comm);
}

}  // namespace skua::bindings
