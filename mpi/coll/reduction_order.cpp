#include "mpi/coll/reduction_order.hpp"

#include <algorithm>
#include <array>

#include "mpi/base/scratch.hpp"

namespace skua::coll {
namespace {

// Evaluates the tree for one block of the operands.
struct Evaluation {
  const Reducer& reducer;
  const Operands& operands;
  ReductionOrder order;
  std::size_t offset;
  std::size_t bytes;

  // Returns where the result for `count` leaves lies: at `out`, unless it is a single rank's operand.
  const std::byte* subtree(int first_leaf, int count, std::byte* out, std::byte* spare) const {
    const std::byte* left = nullptr;
    const std::byte* right = nullptr;
    if (count == 1) {
      const int rank = order.first_rank(first_leaf);
      left = operands[rank] + offset;
      if (!order.is_pair(first_leaf)) return left;
      right = operands[rank + 1] + offset;
    } else {
      left = subtree(first_leaf, count / 2, spare, spare + bytes);
      right = subtree(first_leaf + count / 2, count / 2, spare + bytes, spare + 2 * bytes);
    }
    reducer.combine(left, right, out, bytes);
    return out;
  }
};

}  // namespace

void combine_many(const Reducer& reducer, const Operands& operands, int ranks, std::byte* out,
                  std::size_t bytes) {
  // Partial results stay in the first-level cache.
  const std::size_t block = std::min(bytes, round_up(2 * KiB, reducer.unit()));
  const std::size_t spare_bytes = 2 * std::bit_width(static_cast<unsigned>(ranks)) * block;
  alignas(cache_line) std::array<std::byte, 4 * KiB> on_stack;
  const Scratch on_heap = spare_bytes > on_stack.size() ? Scratch(spare_bytes) : Scratch();
  std::byte* spare = on_heap.data() != nullptr ? on_heap.data() : on_stack.data();

  const ReductionOrder order(ranks);
  for (std::size_t offset = 0; offset < bytes; offset += block) {
    const Evaluation evaluation{reducer, operands, order, offset, std::min(block, bytes - offset)};
    evaluation.subtree(0, order.leaves(), out + offset, spare);
  }
}

}  // namespace skua::coll
