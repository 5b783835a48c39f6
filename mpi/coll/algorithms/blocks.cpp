#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::algorithms {
namespace {

bool is_root(const Call& call, int root) { return root == (call.is_inter() ? root_rank : call.rank); }
bool is_self(const Call& call, int rank) { return rank == call.rank && !call.is_inter(); }

}  // namespace

Task direct_gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, const int& root) {
  p2p::Transfers transfers = call.transfers();
  if (is_root(call, root)) {
    for (int rank = 0; rank < call.size; ++rank) {
      if (!is_self(call, rank)) transfers.receive(receive[rank], rank);
    }
    if (send && !call.is_inter()) copy_own_block(call, *send, receive[root]);
  } else if (root != proc_null) {
    transfers.send(*send, root);
  }
  co_await transfers.done();
}

Task direct_scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, const int& root) {
  p2p::Transfers transfers = call.transfers();
  if (is_root(call, root)) {
    for (int rank = 0; rank < call.size; ++rank) {
      if (!is_self(call, rank)) transfers.send(send[rank], rank);
    }
    if (receive && !call.is_inter()) copy_own_block(call, send[root], *receive);
  } else if (root != proc_null) {
    transfers.receive(*receive, root);
  }
  co_await transfers.done();
}

// Each rank starts with its neighbour, so that they do not all fall on the same one. Empty blocks are not
// sent, which makes a sparse exchange cheap.
Task direct_exchange(const Call& call, const Blocks& send, const Blocks& receive) {
  p2p::Transfers transfers = call.transfers();
  const int first = call.is_inter() ? 0 : 1;
  const int own_place = call.rank % call.size;
  for (int distance = first; distance < call.size; ++distance) {
    const int source = (own_place - distance + call.size) % call.size;
    if (const Buffer block = receive[source]; block.bytes() != 0) transfers.receive(block, source);
  }
  for (int distance = first; distance < call.size; ++distance) {
    const int destination = (own_place + distance) % call.size;
    if (const Buffer block = send[destination]; block.bytes() != 0)
      transfers.send(block, destination, call.size == 2);
  }
  co_await transfers.done();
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

Task swap_with(const Call& call, int partner, Buffer outgoing, Buffer incoming) {
  p2p::Transfers transfers = call.transfers();
  transfers.send(outgoing, partner);
  transfers.receive(incoming, partner);
  co_await transfers.done();
}

}  // namespace skua::coll::algorithms
