#include "mpi/topo/neighbourhood.hpp"

#include "mpi/coll/launch.hpp"
#include "mpi/topo/topology.hpp"

namespace skua::topo {
namespace {

// In a grid, what is sent downwards arrives from above, so each axis receives in reverse. That shows when
// both neighbours are one rank: on a periodic axis of extent 1 or 2.
int incoming_block(const Topology& topology, int turn) {
  return topology.kind == Topology::Kind::cartesian ? turn ^ 1 : turn;
}

void copy_to_self(const coll::Call& call, const Topology& topology, const coll::Blocks& send,
                  const coll::Blocks& receive) {
  for (int block = 0, turn = 0; block < topology.outdegree(); ++block) {
    if (topology.destinations[block] != call.rank) continue;
    while (turn < topology.indegree() && topology.sources[incoming_block(topology, turn)] != call.rank)
      ++turn;
    if (turn == topology.indegree()) return;
    coll::copy_own_block(call, send[block], receive[incoming_block(topology, turn++)]);
  }
}

// Blocks between the same two ranks match in the order in which they are begun, as a graph's repeated edges
// must.
Task exchange(const coll::Call& call, const Topology* const& topology, const coll::Blocks& send,
              const coll::Blocks& receive) {
  const auto is_other = [&](int rank) { return rank != proc_null && rank != call.rank; };
  p2p::Transfers transfers = call.transfers();
  for (int block = 0; block < topology->outdegree(); ++block) {
    if (const int rank = topology->destinations[block]; is_other(rank)) transfers.send(send[block], rank);
  }
  for (int turn = 0; turn < topology->indegree(); ++turn) {
    const int block = incoming_block(*topology, turn);
    if (const int rank = topology->sources[block]; is_other(rank)) transfers.receive(receive[block], rank);
  }
  copy_to_self(call, *topology, send, receive);
  co_await transfers.done();
}

}  // namespace

Request* exchange_with_neighbours(coll::Form form, const coll::Blocks& send, const coll::Blocks& receive,
                                  Communicator& comm) {
  return coll::launch(form, comm, exchange, &Topology::of(comm), send, receive);
}

}  // namespace skua::topo
