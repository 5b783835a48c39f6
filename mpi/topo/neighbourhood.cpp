#include "mpi/topo/neighbourhood.hpp"

#include "mpi/coll/launch.hpp"
#include "mpi/topo/topology.hpp"

namespace skua::topo {
namespace {

// Blocks between the same two ranks match in the order in which they are begun, as a graph's repeated edges
// must. In a grid, what is sent downwards arrives from above, so each axis receives in reverse. That shows
// when both neighbours are one rank: on a periodic axis of extent 1 or 2.
Task exchange(const coll::Call& call, const Topology* const& topology, const coll::Blocks& send,
              const coll::Blocks& receive) {
  p2p::Transfers transfers = call.transfers();
  for (int block = 0; block < topology->outdegree(); ++block) {
    if (const int rank = topology->destinations[block]; rank != proc_null) transfers.send(send[block], rank);
  }
  for (int turn = 0; turn < topology->indegree(); ++turn) {
    const int block = topology->kind == Topology::Kind::cartesian ? turn ^ 1 : turn;
    if (const int rank = topology->sources[block]; rank != proc_null) transfers.receive(receive[block], rank);
  }
  co_await transfers.done();
}

}  // namespace

Request* exchange_with_neighbours(coll::Form form, const coll::Blocks& send, const coll::Blocks& receive,
                                  Communicator& comm) {
  return coll::launch(form, comm, exchange, &Topology::of(comm), send, receive);
}

}  // namespace skua::topo
