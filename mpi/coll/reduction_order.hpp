#pragma once

#include <bit>

#include "mpi/datatype/reducer.hpp"

namespace skua::coll {

// The one order in which reductions combine the ranks' operands, whatever the algorithm, length, form or
// memory. That makes floating-point results reproducible, and as ranks stay in order it suits operations
// that do not commute. It is a balanced binary tree over a power of 2 of leaves. The first leaves are
// pairs of ranks, the others single ranks: with 6 ranks, ((0+1) + (2+3)) + (4+5).
class ReductionOrder {
 public:
  explicit ReductionOrder(int ranks)
      : leaves_(static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks)))), pairs_(ranks - leaves_) {}

  int leaves() const { return leaves_; }
  bool is_pair(int leaf) const { return leaf < pairs_; }
  int leaf_of(int rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  // For leaves(), the number of ranks.
  int first_rank(int leaf) const { return is_pair(leaf) ? 2 * leaf : leaf + pairs_; }

 private:
  int leaves_;
  int pairs_;
};

// An operand of each rank. They lie at equal distances, except for this rank's own, unless they are `listed`.
struct Operands {
  const std::byte* first;
  std::ptrdiff_t distance;
  int own_rank;
  const std::byte* own;
  const std::byte* const* listed = nullptr;

  const std::byte* operator[](int rank) const {
    if (listed != nullptr) return listed[rank];
    return rank == own_rank ? own : first + rank * distance;
  }
};

void combine_many(const Reducer& reducer, const Operands& operands, int ranks, std::byte* out,
                  std::size_t bytes);

// Reduces the operands of two or more ranks in ReductionOrder. `out` may be one of them.
inline void combine_in_order(const Reducer& reducer, const Operands& operands, int ranks, std::byte* out,
                             std::size_t bytes) {
  if (ranks == 2) return reducer.combine(operands[0], operands[1], out, bytes);
  combine_many(reducer, operands, ranks, out, bytes);
}

}  // namespace skua::coll
