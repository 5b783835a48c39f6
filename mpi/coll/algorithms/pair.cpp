// A rank's part that is one message, or one each way. If those are short, it takes no coroutine.

#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::algorithms {
namespace {

bool try_send(const Call& call, const Buffer& buffer, int destination) {
  return call.port.try_send(buffer, call.peer(destination), call.tag);
}

[[gnu::noinline]] Task send_slowly(const Call& call, Buffer buffer, int destination) {
  Messages messages(call);
  messages.send(buffer, destination, call.is_pair());
  co_await messages.done();
}

[[gnu::noinline]] Task receive_slowly(const Call& call, Buffer buffer, int source) {
  Messages messages(call);
  messages.receive(buffer, source);
  co_await messages.done();
}

[[gnu::noinline]] Task exchange_slowly(const Call& call, const PairBlocks blocks) {
  Messages messages(call);
  messages.send(blocks.outgoing, 1 - call.rank, true);
  if (blocks.own) copy_own_block(call, *blocks.own, blocks.own_room);
  if (blocks.incoming.bytes() != 0) messages.receive_last(blocks.incoming, 1 - call.rank);
  co_await messages.done();
}

}  // namespace

[[gnu::flatten]] Task send_to(const Call& call, const Buffer& buffer, int destination) {
  return call.port.try_send_alone(buffer, call.peer(destination), call.tag)
             ? Task()
             : send_slowly(call, buffer, destination);
}

[[gnu::flatten, gnu::noinline]] Task receive_from(const Call& call, const Buffer& buffer, int source) {
  Status status;
  const bool is_done =
      call.schedule.is_blocking() && call.port.try_receive(buffer, call.peer(source), call.tag, status);
  return is_done ? Task() : receive_slowly(call, buffer, source);
}

Task swap_with(const Call& call, int partner, Buffer outgoing, Buffer incoming) {
  Messages messages(call);
  messages.send(outgoing, partner);
  messages.receive_last(incoming, partner);
  co_await messages.done();
}

// The own block is copied while the other's is on its way.
[[gnu::flatten]] Task pair_exchange(const Call& call, const PairBlocks& blocks) {
  const int other = 1 - call.rank;
  if (blocks.outgoing.bytes() != 0 && !try_send(call, blocks.outgoing, other))
    return exchange_slowly(call, blocks);
  if (blocks.own) copy_own_block(call, *blocks.own, blocks.own_room);
  return blocks.incoming.bytes() != 0 ? receive_from(call, blocks.incoming, other) : Task();
}

}  // namespace skua::coll::algorithms
