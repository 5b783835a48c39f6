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

// Who speaks for each leaf of ReductionOrder: the root if that is in it, and otherwise its first rank.
class Leaves : public ReductionOrder {
 public:
  Leaves(const Call& call, int root) : ReductionOrder(call.size), own(leaf_of(call.rank)), root_(root) {}

  int speaker(int leaf) const {
    return root_ != every_rank && leaf_of(root_) == leaf ? root_ : first_rank(leaf);
  }
  // The other rank of a pair.
  int mate(int rank) const { return 2 * first_rank(own) + 1 - rank; }
  // Whether a leaf has use for the results of the rounds from `distance` on.
  bool needs_results(int leaf, int distance) const {
    return root_ == every_rank || (leaf ^ leaf_of(root_)) < distance;
  }

  const int own;

 private:
  int root_;
};

// The rounds of the butterfly from `distance` on, between the speakers of the leaves. While a range is
// long the partners take half each and pass on the results afterwards; once it is short both reduce all of
// it.
Task butterfly(const Call& call, const Leaves& leaves, const Reduction& reduction, const std::byte* partial,
               Range range, int distance, std::byte* incoming) {
  if (distance == leaves.leaves()) co_return;
  const int partner = leaves.speaker(leaves.own ^ distance);
  const bool is_left = (leaves.own & distance) == 0;
  // In the last round halving saves only arithmetic, and costs a second message.
  const bool is_last = 2 * distance == leaves.leaves();
  const std::size_t worth_halving = call.is_far && is_last ? 512 * KiB : 16 * KiB;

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
  co_await butterfly(call, leaves, reduction, reduction.out, kept, 2 * distance, incoming);
  if (!halves) co_return;
  Messages messages(call);
  if (leaves.needs_results(leaves.own, distance)) messages.receive(given.in(reduction.out), partner);
  if (leaves.needs_results(leaves.own ^ distance, distance)) messages.send(kept.in(reduction.out), partner);
  co_await messages.done();
}

// The rank of a pair that does not speak for it hands over its operand, and may get a result back.
Task leave_to_mate(const Call& call, int mate, Buffer operand, const Buffer* result) {
  co_await send_to(call, operand, mate);
  if (result != nullptr) co_await receive_from(call, *result, mate);
}

Task combine_with_mate(const Call& call, int mate, const Reduction& reduction, std::byte* incoming) {
  Messages messages(call);
  messages.expect_whole_messages();
  messages.receive(Buffer::of_bytes(incoming, reduction.bytes), mate);
  co_await messages.done();
  combine_with(reduction.reducer, reduction.in, incoming, call.rank < mate, reduction.out, reduction.bytes);
}

// The number with the bits of `leaf` in reverse.
int mirrored(int leaf, int leaves) {
  int image = 0;
  for (int bit = 1; bit < leaves; bit *= 2) image = 2 * image + ((leaf & bit) != 0 ? 1 : 0);
  return image;
}

}  // namespace

// A subtree's result is held by the root if that is in it, and otherwise by its first rank.
Task binomial_reduce(const Call& call, const Reduction& reduction, int root) {
  Messages messages(call);
  messages.expect_whole_messages();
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
      messages.send(Buffer::of_bytes(partial, reduction.bytes), holder(first, end));
      co_await messages.done();
      co_return;
    }
    if (incoming.data() == nullptr) incoming = Scratch(reduction.bytes);
    if (sum == nullptr) sum = (own_sum = Scratch(reduction.bytes)).data();
    const bool is_left = call.rank < middle;
    messages.receive(Buffer::of_bytes(incoming.data(), reduction.bytes),
                     is_left ? holder(middle, end) : holder(first, middle));
    co_await messages.done();
    combine_with(reduction.reducer, partial, incoming.data(), is_left, sum, reduction.bytes);
    partial = sum;
  }
  if (partial != sum) copy_bytes(sum, partial, reduction.bytes);
}

Task butterfly_reduce(const Call& call, const Reduction& reduction, int root) {
  const Leaves leaves(call, root);
  const int mate = leaves.mate(call.rank);
  const Buffer result = reduction.output();
  if (call.rank != leaves.speaker(leaves.own)) {
    co_await leave_to_mate(call, mate, reduction.input(), root == every_rank ? &result : nullptr);
    co_return;
  }

  const Scratch incoming(reduction.bytes);
  const Scratch own_sum = reduction.out == nullptr ? Scratch(reduction.bytes) : Scratch();
  const Reduction stage(reduction.reducer, reduction.in,
                        reduction.out == nullptr ? own_sum.data() : reduction.out, reduction.bytes);
  const bool is_pair = leaves.is_pair(leaves.own);
  if (is_pair) co_await combine_with_mate(call, mate, stage, incoming.data());
  const Range whole{0, stage.bytes};
  co_await butterfly(call, leaves, stage, is_pair ? stage.out : stage.in, whole, 1, incoming.data());
  if (is_pair && root == every_rank) co_await send_to(call, result, mate);
}

// Each rank reduces a slice, and sends that to those that want the result.
Task direct_reduce(const Call& call, const Reduction& reduction, int root) {
  const std::vector<std::size_t> bounds = even_bounds(reduction.bytes, reduction.reducer.unit(), call.size);
  const Scratch slice(bounds[call.rank + 1] - bounds[call.rank]);
  const Reduction scattered(reduction.reducer, reduction.in, slice.data(), reduction.bytes);
  co_await direct_reduce_scatter(call, scattered, bounds);

  const OptionalBuffer own = Buffer::of_bytes(slice.data(), slice.size());
  const Blocks slices = reduction.out != nullptr ? shares_of(reduction.output(), bounds) : Blocks();
  if (root == every_rank) {
    co_await direct_allgather(call, *own, slices);
    copy_own_block(call, *own, slices[call.rank]);
  } else {
    co_await direct_gather(call, own, slices, root);
  }
}

Task direct_reduce_scatter(const Call& call, const Reduction& reduction, Bounds bounds) {
  const Blocks send = shares_of(reduction.input(), bounds);
  const Buffer own = send[call.rank];
  const Scratch incoming(own.bytes() * call.size);
  const Blocks receive(Buffer::of_bytes(incoming.data(), own.bytes()));
  co_await direct_exchange(call, send, receive);
  if (own.bytes() == 0) co_return;
  combine_in_order(reduction.reducer, {incoming.data(), own.count, call.rank, own.address}, call.size,
                   reduction.out, own.bytes());
}

// ReductionOrder joins neighbours first, so the lowest bit of a leaf must decide which half it keeps.
// The shares are therefore laid out by the mirror images of their leaves.
Task halving_reduce_scatter(const Call& call, const Reduction& reduction, Bounds bounds) {
  const Leaves leaves(call, every_rank);
  const Scratch memory(reduction.bytes);
  std::vector<std::size_t> starts(leaves.leaves() + 1);
  for (int image = 0; image < leaves.leaves(); ++image) {
    const int leaf = mirrored(image, leaves.leaves());
    const Buffer shares =
        share_of(reduction.input(), bounds, leaves.first_rank(leaf), leaves.is_pair(leaf) ? 2 : 1);
    copy_bytes(memory.data() + starts[image], shares.address, shares.bytes());
    starts[image + 1] = starts[image] + shares.bytes();
  }
  const Reduction stage(reduction.reducer, memory.data(), memory.data(), memory.size());
  const Buffer result = Buffer::of_bytes(reduction.out, bounds[call.rank + 1] - bounds[call.rank]);
  const int mate = leaves.mate(call.rank);
  if (call.rank != leaves.speaker(leaves.own)) {
    co_await leave_to_mate(call, mate, stage.input(), &result);
    co_return;
  }

  const Scratch incoming(reduction.bytes);
  if (leaves.is_pair(leaves.own)) co_await combine_with_mate(call, mate, stage, incoming.data());
  int first = 0;
  for (int distance = 1, half = leaves.leaves() / 2; half > 0; distance *= 2, half /= 2) {
    const bool is_left = (leaves.own & distance) == 0;
    const Buffer given = share_of(stage.input(), starts, is_left ? first + half : first, half);
    if (!is_left) first += half;
    const Buffer kept = share_of(stage.input(), starts, first, half);
    co_await swap_with(call, leaves.speaker(leaves.own ^ distance), given,
                       Buffer::of_bytes(incoming.data(), kept.bytes()));
    if (kept.count != 0)
      combine_with(stage.reducer, kept.address, incoming.data(), is_left, kept.address, kept.bytes());
  }

  const Buffer shares = share_of(stage.input(), starts, first);
  copy_bytes(result.address, shares.address, result.bytes());
  const Buffer mates_share = shares.slice(result.count, shares.count - result.count);
  if (leaves.is_pair(leaves.own)) co_await send_to(call, mates_share, mate);
}

Task agree(const Call& call, std::span<std::byte> flags) {
  const Reducer conjunction(Op::predefined(Operator::band), Datatype::byte());
  const Reduction agreement(conjunction, flags.data(), flags.data(), flags.size());
  co_await butterfly_allreduce(call, agreement);
}

}  // namespace skua::coll::algorithms
