#include <cstring>

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/reduction_order.hpp"

namespace skua::coll::algorithms {
namespace {

// The rounds of an exclusive scan from `distance` on, between the first ranks of the leaves. The input is the
// result of this rank's block of `distance` leaves, and the output that of all earlier blocks, if there are
// any. While the vector is long the partners take half each, and pass on the results afterwards.
Task scan_blocks(const Call& call, const ReductionOrder& order, const Reduction& block, int distance) {
  const int leaf = order.leaf_of(call.rank);
  const int partner = order.first_rank(leaf ^ distance);
  const bool is_left = (leaf & distance) == 0;
  Messages messages(call);
  messages.expect_whole_messages();
  if (2 * distance == order.leaves()) {
    is_left ? messages.send(block.input(), partner) : messages.receive(block.output(), partner);
    co_await messages.done();
    co_return;
  }

  const Reducer& reducer = block.reducer;
  const std::size_t half = block.bytes >= 16 * KiB ? block.bytes / reducer.unit() / 2 * reducer.unit() : 0;
  const auto part = [&](const std::byte* vector, bool is_first) {
    return is_first && half != 0 ? Buffer::of_bytes(vector, half)
                                 : Buffer::of_bytes(vector + half, block.bytes - half);
  };
  const Buffer kept = part(block.in, is_left);
  const std::size_t bytes = kept.bytes();
  const Scratch incoming(bytes);
  const Scratch sum(bytes);
  const Scratch earlier(bytes);
  messages.send(part(block.in, !is_left), partner);
  messages.receive(Buffer::of_bytes(incoming.data(), bytes), partner);
  co_await messages.done();
  const std::byte* left = is_left ? kept.address : incoming.data();
  reducer.combine(left, is_left ? incoming.data() : kept.address, sum.data(), bytes);
  const Reduction both(reducer, sum.data(), earlier.data(), bytes);
  co_await scan_blocks(call, order, both, 2 * distance);

  const bool has_earlier = leaf >= 2 * distance;
  if (has_earlier) reducer.combine(earlier.data(), left, sum.data(), bytes);
  const std::byte* before_left = has_earlier ? earlier.data() : nullptr;
  const std::byte* before_right = has_earlier ? sum.data() : left;
  const std::byte* own = is_left ? before_left : before_right;
  const std::byte* theirs = is_left ? before_right : before_left;
  if (half != 0 && theirs != nullptr) messages.send(Buffer::of_bytes(theirs, bytes), partner);
  if (half != 0 && own != nullptr) messages.receive(part(block.out, !is_left), partner);
  if (own != nullptr) copy_bytes(part(block.out, is_left).address, own, bytes);
  co_await messages.done();
}

}  // namespace

Task butterfly_exscan(const Call& call, const Reduction& reduction) {
  const ReductionOrder order(call.size);
  const int leaf = order.leaf_of(call.rank);
  if (!order.is_pair(leaf)) {
    co_await scan_blocks(call, order, reduction, 1);
    co_return;
  }
  Messages messages(call);
  messages.expect_whole_messages();
  if (call.rank != order.first_rank(leaf)) {
    messages.send(reduction.input(), call.rank - 1);
    co_await messages.done();
    messages.receive(reduction.output(), call.rank - 1);
    co_await messages.done();
    co_return;
  }

  const std::size_t bytes = reduction.bytes;
  const Scratch memory(bytes);
  const Reduction pair(reduction.reducer, memory.data(), reduction.out, bytes);
  messages.receive(pair.input(), call.rank + 1);
  co_await messages.done();
  reduction.reducer.combine(reduction.in, memory.data(), memory.data(), bytes);
  co_await scan_blocks(call, order, pair, 1);
  if (leaf != 0) reduction.reducer.combine(reduction.out, reduction.in, memory.data(), bytes);
  messages.send(leaf != 0 ? pair.input() : reduction.input(), call.rank + 1);
  co_await messages.done();
}

// After the round with distance d, `window` covers the 2d ranks up to and including this one.
Task doubling_scan(const Call& call, const Reduction& reduction, bool inclusive) {
  Messages messages(call);
  messages.expect_whole_messages();
  const std::size_t bytes = reduction.bytes;
  // What comes first can go straight to the output, unless that is still needed as the input.
  const bool has_spare_output = reduction.out != reduction.in;
  const Scratch spare = call.rank >= (has_spare_output ? 2 : 1) ? Scratch(bytes) : Scratch();
  const bool widens_window = !inclusive && call.rank >= 1 && call.rank + 2 < call.size;
  const Scratch own_window = widens_window ? Scratch(bytes) : Scratch();
  std::byte* next_window = inclusive ? reduction.out : own_window.data();
  const std::byte* window = reduction.in;

  for (int distance = 1; distance < call.size; distance *= 2) {
    const bool receives = call.rank >= distance;
    if (call.rank + distance < call.size)
      messages.send(Buffer::of_bytes(window, bytes), call.rank + distance);
    std::byte* incoming = distance == 1 && has_spare_output ? reduction.out : spare.data();
    if (receives) messages.receive_last(Buffer::of_bytes(incoming, bytes), call.rank - distance);
    co_await messages.done();
    if (!receives) continue;
    if (inclusive || call.rank + 2 * distance < call.size) {
      reduction.reducer.combine(incoming, window, next_window, bytes);
      window = next_window;
    }
    if (inclusive) continue;
    if (distance > 1) {
      reduction.reducer.combine(incoming, reduction.out, reduction.out, bytes);
    } else if (incoming != reduction.out) {
      copy_bytes(reduction.out, incoming, bytes);
    }
  }
  if (inclusive && window != reduction.out) copy_bytes(reduction.out, window, bytes);
}

}  // namespace skua::coll::algorithms
