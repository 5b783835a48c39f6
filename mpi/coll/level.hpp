#pragma once

#include <bit>

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/node/algorithms.hpp"

// Chooses an algorithm for ranks that are all alike to one another: those of a node, or one of each node.
// `board` is null if they have none.
namespace skua::coll::level {

inline Task barrier(const Call& call, node::Board* board) {
  return board != nullptr ? node::barrier(call, *board) : algorithms::dissemination_barrier(call);
}

inline Task bcast(const Call& call, node::Board* board, const Buffer& buffer, int root) {
  if (board != nullptr) return node::bcast(call, *board, buffer, root);
  const bool is_long = call.is_far && call.size > 2 && buffer.bytes() >= 128 * KiB + call.size * KiB;
  return is_long ? algorithms::scatter_allgather_bcast(call, buffer, root)
                 : algorithms::binomial_bcast(call, buffer, root);
}

// `longest` is the size of the largest block. A rank's own block is left to the caller.
inline Task allgather(const Call& call, node::Board* board, const Buffer& own, const Blocks& receive,
                      std::size_t longest) {
  return board != nullptr ? node::allgather(call, *board, own, receive, longest)
                          : algorithms::direct_allgather(call, own, receive);
}

// For two or more ranks. `root` may be every_rank.
inline Task reduce(const Call& call, node::Board* board, const Reduction& reduction, int root) {
  if (board != nullptr) return node::reduce(call, *board, reduction, root);
  const bool is_long = call.is_far && call.size > 2 && reduction.bytes >= 64 * KiB + call.size * KiB;
  // The ranks beyond a power of 2 cost a butterfly two more passes of the vector.
  if (is_long && !std::has_single_bit(static_cast<unsigned>(call.size)) && are_few(call.size / 4))
    return algorithms::direct_reduce(call, reduction, root);
  return is_long || root == every_rank ? algorithms::butterfly_reduce(call, reduction, root)
                                       : algorithms::binomial_reduce(call, reduction, root);
}

// As algorithms::direct_reduce_scatter.
inline Task reduce_scatter(const Call& call, node::Board* board, const Reduction& reduction, Bounds bounds) {
  if (board != nullptr) return node::reduce_scatter(call, *board, reduction, bounds);
  return call.is_far && !are_few(call.size) ? algorithms::halving_reduce_scatter(call, reduction, bounds)
                                            : algorithms::direct_reduce_scatter(call, reduction, bounds);
}

}  // namespace skua::coll::level
