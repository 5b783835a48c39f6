#include <cstring>

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/reduction_order.hpp"

namespace skua::coll::algorithms {
namespace {

// Part of a vector, in bytes.
struct Range {
  std::size_t offset;
  std::size_t bytes;

  Buffer in(const std::byte* vector) const { return Buffer::of_bytes(vector + offset, bytes); }
};

void combine_with(const Reducer& reducer, const std::byte* own, const std::byte* other, bool own_is_left,
                  std::byte* out, std::size_t bytes) {
  reducer.combine(own_is_left ? own : other, own_is_left ? other : own, out, bytes);
}

// The rounds of the butterfly from `distance` on, between the first ranks of the leaves. While a range is
// long the partners take half each and swap the results afterwards; once it is short both reduce all of it.
Task butterfly(const Call& call, const Reduction& reduction, const std::byte* partial, Range range,
               int distance, std::byte* incoming) {
  constexpr std::size_t worth_halving = 16 * KiB;
  const ReductionOrder order(call.size);
  if (distance == order.leaves()) co_return;
  const int leaf = order.leaf_of(call.rank);
  const int partner = order.first_rank(leaf ^ distance);
  const bool is_left = (leaf & distance) == 0;

  Range kept = range;
  Range given = range;
  const bool halves = range.bytes >= worth_halving;
  if (halves) {
    const std::size_t half = range.bytes / reduction.reducer.unit() / 2 * reduction.reducer.unit();
    kept.bytes = half;
    given = {range.offset + half, range.bytes - half};
    if (!is_left) std::swap(kept, given);
  }
  co_await swap_with(call, partner, given.in(partial), Buffer::of_bytes(incoming, kept.bytes));
  combine_with(reduction.reducer, partial + kept.offset, incoming, is_left, reduction.out + kept.offset,
               kept.bytes);
  co_await butterfly(call, reduction, reduction.out, kept, 2 * distance, incoming);
  if (halves) co_await swap_with(call, partner, kept.in(reduction.out), given.in(reduction.out));
}

}  // namespace

// A subtree's result is held by the root if that is in it, and otherwise by its first rank.
Task binomial_reduce(const Call& call, const Reduction& reduction, int root) {
  p2p::Transfers transfers = call.transfers();
  const ReductionOrder order(call.size);
  const int leaf = order.leaf_of(call.rank);
  const auto holder = [root](int first, int end) { return first <= root && root < end ? root : first; };
  const std::byte* partial = reduction.in;
  std::byte* sum = reduction.out;
  Scratch incoming;
  Scratch own_sum;

  for (int width = order.is_pair(leaf) ? 1 : 2; width <= order.leaves(); width *= 2) {
    const int first_leaf = leaf / width * width;
    const int first = order.first_rank(first_leaf);
    const int middle = width == 1 ? first + 1 : order.first_rank(first_leaf + width / 2);
    const int end = order.first_rank(first_leaf + width);
    if (holder(first, end) != call.rank) {
      transfers.send(Buffer::of_bytes(partial, reduction.bytes), holder(first, end));
      co_await transfers.done();
      co_return;
    }
    if (incoming.data() == nullptr) incoming = Scratch(reduction.bytes);
    if (sum == nullptr) sum = (own_sum = Scratch(reduction.bytes)).data();
    const bool is_left = call.rank < middle;
    transfers.receive(Buffer::of_bytes(incoming.data(), reduction.bytes),
                      is_left ? holder(middle, end) : holder(first, middle));
    co_await transfers.done();
    combine_with(reduction.reducer, partial, incoming.data(), is_left, sum, reduction.bytes);
    partial = sum;
  }
  if (partial != sum) copy_bytes(sum, partial, reduction.bytes);
}

Task butterfly_allreduce(const Call& call, const Reduction& reduction) {
  p2p::Transfers transfers = call.transfers();
  const ReductionOrder order(call.size);
  const int leaf = order.leaf_of(call.rank);
  const Range whole{0, reduction.bytes};
  if (call.rank != order.first_rank(leaf)) {
    transfers.send(whole.in(reduction.in), call.rank - 1);
    co_await transfers.done();
    transfers.receive(whole.in(reduction.out), call.rank - 1);
    co_await transfers.done();
    co_return;
  }

  const Scratch incoming(reduction.bytes);
  const std::byte* partial = reduction.in;
  if (order.is_pair(leaf)) {
    transfers.receive(whole.in(incoming.data()), call.rank + 1);
    co_await transfers.done();
    reduction.reducer.combine(partial, incoming.data(), reduction.out, reduction.bytes);
    partial = reduction.out;
  }
  co_await butterfly(call, reduction, partial, whole, 1, incoming.data());
  if (order.is_pair(leaf)) transfers.send(whole.in(reduction.out), call.rank + 1);
  co_await transfers.done();
}

Task direct_reduce_scatter(const Call& call, const Reduction& reduction,
                           std::span<const std::size_t> bounds) {
  const auto share = [&](int rank) { return Range{bounds[rank], bounds[rank + 1] - bounds[rank]}; };
  std::vector<Buffer> shares(call.size);
  for (int rank = 0; rank < call.size; ++rank) shares[rank] = share(rank).in(reduction.in);
  const Range own = share(call.rank);
  const Scratch incoming(own.bytes * call.size);
  const Blocks send(std::move(shares));
  const Blocks receive(Buffer::of_bytes(incoming.data(), own.bytes));
  co_await direct_exchange(call, send, receive);
  combine_in_order(
      reduction.reducer,
      {incoming.data(), static_cast<std::ptrdiff_t>(own.bytes), call.rank, reduction.in + own.offset},
      call.size, reduction.out, own.bytes);
}

// After the round with distance d, `window` covers the 2d ranks up to and including this one.
Task doubling_scan(const Call& call, const Reduction& reduction, bool inclusive) {
  p2p::Transfers transfers = call.transfers();
  const std::size_t bytes = reduction.bytes;
  const Scratch incoming(bytes);
  const Scratch own_window(inclusive ? 0 : bytes);
  std::byte* next_window = inclusive ? reduction.out : own_window.data();
  const std::byte* window = reduction.in;

  for (int distance = 1; distance < call.size; distance *= 2) {
    const bool receives = call.rank >= distance;
    if (call.rank + distance < call.size)
      transfers.send(Buffer::of_bytes(window, bytes), call.rank + distance);
    if (receives) transfers.receive(Buffer::of_bytes(incoming.data(), bytes), call.rank - distance);
    co_await transfers.done();
    if (!receives) continue;
    if (inclusive || call.rank + 2 * distance < call.size) {
      reduction.reducer.combine(incoming.data(), window, next_window, bytes);
      window = next_window;
    }
    if (inclusive) continue;
    if (distance == 1) {
      std::memcpy(reduction.out, incoming.data(), bytes);
    } else {
      reduction.reducer.combine(incoming.data(), reduction.out, reduction.out, bytes);
    }
  }
  if (inclusive && window != reduction.out) std::memcpy(reduction.out, window, bytes);
}

}  // namespace skua::coll::algorithms
