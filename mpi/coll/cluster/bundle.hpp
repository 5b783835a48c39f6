#pragma once

#include <vector>

#include "mpi/coll/blocks.hpp"
#include "mpi/coll/call.hpp"

namespace skua::coll::cluster {

// Blocks that travel through a tree together, each labelled with its rank and size. So the ranks between
// need not know the counts, and the v forms are served too. A long block is only announced here, and is then
// sent alone, straight from one end to the other.
struct Bundle {
  // False if the block is long.
  bool add(int rank, const Buffer& block);
  // Returns the ranks whose blocks are long.
  std::vector<int> add_all(const Blocks& blocks, int ranks, int except = undefined);
  // Copies each block to its place, or starts to receive it from `source` or else from its own rank.
  void deliver(const Call& call, const Blocks& places, Messages& messages, int source = undefined) const;

  std::vector<std::byte> bytes;
};

Task send_bundle(const Call& call, const Bundle& bundle, int destination);
// Adds to what the bundle has.
Task receive_bundle(const Call& call, Bundle& bundle, int source);
Task trade(const Call& call, const Bundle& ours, Bundle& theirs, int partner);

// Collectives on an intracommunicator.

// Leaves the root with the blocks of all bundles.
Task collect(const Call& call, Bundle& bundle, int root);
// Leaves each rank with its own of the root's blocks.
Task distribute(const Call& call, Bundle& bundle, int root);
// The call must have no board.
Task broadcast(const Call& call, Bundle& bundle, int root);

}  // namespace skua::coll::cluster
