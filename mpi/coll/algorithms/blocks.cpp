#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::algorithms {
namespace {

bool is_root(const Call& call, int root) { return root == (call.is_inter() ? root_rank : call.rank); }
bool is_self(const Call& call, int rank) { return rank == call.rank && !call.is_inter(); }

Task gather_at_root(const Call& call, const OptionalBuffer& own, const Blocks& receive) {
  Messages messages(call);
  if (own && !call.is_inter()) copy_own_block(call, *own, receive[call.rank]);
  for (int rank = 0; rank < call.size; ++rank) {
    if (!is_self(call, rank) && receive[rank].bytes() != 0) messages.receive(receive[rank], rank);
  }
  co_await messages.done();
}

Task scatter_from_root(const Call& call, const Blocks& send, const OptionalBuffer& own) {
  Messages messages(call);
  for (int rank = 0; rank < call.size; ++rank) {
    if (!is_self(call, rank) && send[rank].bytes() != 0) messages.send(send[rank], rank);
  }
  if (own && !call.is_inter()) copy_own_block(call, send[call.rank], *own);
  co_await messages.done();
}

}  // namespace

Task direct_gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, int root) {
  if (!is_root(call, root))
    return root == proc_null || send->bytes() == 0 ? Task() : send_to(call, *send, root);
  if (!call.is_pair()) return gather_at_root(call, send, receive);
  return pair_exchange(call, {.incoming = receive[1 - root], .own = send, .own_room = receive[root]});
}

Task direct_scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, int root) {
  if (!is_root(call, root))
    return root == proc_null || receive->bytes() == 0 ? Task() : receive_from(call, *receive, root);
  if (!call.is_pair()) return scatter_from_root(call, send, receive);
  if (!receive) return pair_exchange(call, {.outgoing = send[1 - root]});
  return pair_exchange(call, {.outgoing = send[1 - root], .own = send[root], .own_room = *receive});
}

// Each rank starts with its neighbour, so that they do not all fall on the same one.
Task direct_exchange(const Call& call, const Blocks& send, const Blocks& receive) {
  constexpr int most_sends_at_once = 32;
  Messages messages(call);
  const int first = call.is_inter() ? 0 : 1;
  const int own_place = call.rank % call.size;
  for (int distance = first; distance < call.size; ++distance) {
    const int source = (own_place - distance + call.size) % call.size;
    if (const Buffer block = receive[source]; block.bytes() != 0) messages.receive(block, source);
  }
  Messages sends(call);
  for (int distance = first, begun = 0; distance < call.size; ++distance) {
    const int destination = (own_place + distance) % call.size;
    const Buffer block = send[destination];
    if (block.bytes() == 0) continue;
    sends.send(block, destination);
    if (call.is_far && ++begun % most_sends_at_once == 0) co_await sends.done();
  }
  co_await sends.done();
  co_await messages.done();
}

Task direct_allgather(const Call& call, Buffer own, const Blocks& receive) {
  const Blocks to_all = Blocks::repeat(own);
  co_await direct_exchange(call, to_all, receive);
}

// In round k, ranks whose sum is k swap blocks, so one block of extra memory is enough.
Task pairwise_swap(const Call& call, const Blocks& blocks) {
  Scratch outgoing;
  for (int round = 0; round < call.size; ++round) {
    const int partner = (round - call.rank + call.size) % call.size;
    const Buffer block = blocks[partner];
    if (partner == call.rank || block.bytes() == 0) continue;
    if (outgoing.size() < block.bytes()) outgoing = Scratch(block.bytes());
    pack(block, 0, outgoing.span().first(block.bytes()));
    co_await swap_with(call, partner, Buffer::of_bytes(outgoing.data(), block.bytes()), block);
  }
}

Task ring_allgather(const Call& call, const Blocks& blocks) {
  Messages messages(call);
  for (int round = 0; round < call.size - 1; ++round) {
    messages.receive(blocks[call.peer(call.ahead(-round - 1))], call.ahead(-1));
    messages.send(blocks[call.peer(call.ahead(-round))], call.ahead(1));
    co_await messages.done();
  }
}

// A block's place is the distance that it has to go, and it moves once for each bit of that.
Task bruck_alltoall(const Call& call, const std::byte* in, std::byte* out, std::size_t block) {
  const Scratch held(call.size * block);
  const Scratch outgoing(call.size / 2 * block);
  const Scratch incoming(outgoing.size());
  const auto at = [&](int place) { return held.data() + place * block; };
  for (int place = 0; place < call.size; ++place)
    copy_bytes(at(place), in + call.ahead(place) * block, block);

  Messages messages(call);
  for (int bit = 1; bit < call.size; bit *= 2) {
    std::size_t bytes = 0;
    for (int place = bit; place < call.size; place = (place + 1) | bit, bytes += block)
      copy_bytes(outgoing.data() + bytes, at(place), block);
    messages.receive(Buffer::of_bytes(incoming.data(), bytes), call.ahead(-bit));
    messages.send(Buffer::of_bytes(outgoing.data(), bytes), call.ahead(bit));
    co_await messages.done();
    bytes = 0;
    for (int place = bit; place < call.size; place = (place + 1) | bit, bytes += block)
      copy_bytes(at(place), incoming.data() + bytes, block);
  }
  for (int place = 0; place < call.size; ++place)
    copy_bytes(out + call.ahead(-place) * block, at(place), block);
}

}  // namespace skua::coll::algorithms
