#pragma once

#include "mpi/coll/blocks.hpp"
#include "mpi/coll/call.hpp"
#include "mpi/coll/reduction.hpp"

// Collectives on a board.
namespace skua::coll::node {

// data_movement.cpp
Task barrier(const Call& call, Board& board);
Task bcast(const Call& call, Board& board, const Buffer& buffer, int root);
// `longest` is the size of the largest block. A rank's own block is left to the caller.
Task allgather(const Call& call, Board& board, Buffer own, const Blocks& receive, std::size_t longest);

// reduce.cpp

// False for elements too large for a board.
inline bool can_reduce(const Reducer& reducer, int ranks) {
  return reducer.unit() * ranks <= Board::step_limit(ranks);
}
// `root` may be every_rank.
Task reduce(const Call& call, Board& board, const Reduction& reduction, int root);
// As algorithms::direct_reduce_scatter.
Task reduce_scatter(const Call& call, Board& board, const Reduction& reduction, Bounds bounds);

// mapped_reduce.cpp

// Stands for the root of a reduce-scatter, where each rank keeps its slice.
inline constexpr int no_rank = -2;
// Either of those, if all ranks can map each other's vectors. All get the same `reduced`.
Task try_mapped_reduce(const Call& call, Board& board, const Reduction& reduction, Bounds bounds, int root,
                       bool& reduced);

}  // namespace skua::coll::node
