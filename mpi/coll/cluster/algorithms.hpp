#pragma once

#include "mpi/coll/call.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/coll/reduction.hpp"

// Collectives of an intracommunicator that spans nodes, in stages within and between them.
// `board` is that of this node's ranks, or null.
namespace skua::coll::cluster {

// With one rank on each node there is only one stage.
inline bool are_all_alone(const Call& call) { return call.placement->largest() == 1; }

// data_movement.cpp
Task barrier(const Call& call, node::Board* board);
Task bcast(const Call& call, node::Board* board, const Buffer& buffer, int root);
Task gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, int root);
Task scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, int root);
// In place. `longest` is the size of the largest block.
Task allgather(const Call& call, node::Board* board, const Blocks& blocks, std::size_t longest);

// alltoall.cpp. For short blocks of one size. `send` may be `receive`.
bool suits_alltoall(const Call& call, const Blocks& receive);
Task alltoall(const Call& call, const Blocks& send, const Blocks& receive);

// reductions.cpp. The first two follow ReductionOrder within each node, and then over the nodes.

// `root` may be every_rank.
Task reduce(const Call& call, node::Board* board, const Reduction& reduction, int root);
Task reduce_scatter(const Call& call, node::Board* board, const Reduction& reduction, Bounds bounds);
Task scan(const Call& call, const Reduction& reduction, bool inclusive);

}  // namespace skua::coll::cluster
