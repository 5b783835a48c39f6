#include "mpi/coll/intercomm.hpp"

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/choices.hpp"
#include "mpi/coll/cluster/bundle.hpp"

namespace skua::coll::intercomm {
namespace {

constexpr int leader = 0;

// Reduces within the local group. Its leader sends the result to `destination` in the other group, and
// receives that group's into `incoming`, if that is given.
Task reduce_across(const Call& call, const OptionalBuffer& send, const Reducer& reducer, int destination,
                   const Buffer* incoming) {
  const Call local = call.local();
  const bool leads = call.rank == leader;
  const Scratch memory(leads ? send->bytes() : 0);
  const Buffer result = Buffer::of_bytes(memory.data(), memory.size());
  co_await run_reduce(local, send, result, reducer, leader);
  if (!leads) co_return;
  Messages messages(call);
  messages.send(result, destination);
  if (incoming != nullptr) messages.receive(*incoming, leader);
  co_await messages.done();
}

}  // namespace

Task barrier(const Call& call) {
  const Call local = call.local();
  const Buffer nothing;
  co_await run_barrier(local);
  if (call.rank == leader) co_await algorithms::swap_with(call, leader, nothing, nothing);
  co_await run_bcast(local, nothing, leader);
}

Task bcast(const Call& call, const Buffer& buffer, const int& root) {
  if (root == root_rank) co_await algorithms::send_to(call, buffer, leader);
  if (root >= 0 && call.rank == leader) co_await algorithms::receive_from(call, buffer, root);
  const Call local = call.local();
  if (root >= 0) co_await run_bcast(local, buffer, leader);
}

Task gather(const Call& call, const Buffer& send, const Blocks& receive, int root) {
  if (root == proc_null) co_return;
  cluster::Bundle bundle;
  Messages messages(call);
  if (root == root_rank) {
    co_await cluster::receive_bundle(call, bundle, leader);
    bundle.deliver(call, receive, messages);
  } else {
    const Call local = call.local();
    const bool goes_alone = !bundle.add(call.rank, send);
    co_await cluster::collect(local, bundle, leader);
    if (call.rank == leader) co_await cluster::send_bundle(call, bundle, root);
    if (goes_alone) messages.send(send, root);
  }
  co_await messages.done();
}

Task scatter(const Call& call, const Blocks& send, const Buffer& receive, int root) {
  if (root == proc_null) co_return;
  cluster::Bundle bundle;
  Messages messages(call);
  if (root == root_rank) {
    const std::vector<int> left_out = bundle.add_all(send, call.size);
    co_await cluster::send_bundle(call, bundle, leader);
    for (const int rank : left_out) messages.send(send[rank], rank);
  } else {
    const Call local = call.local();
    if (call.rank == leader) co_await cluster::receive_bundle(call, bundle, root);
    co_await cluster::distribute(local, bundle, leader);
    bundle.deliver(call, Blocks::repeat(receive), messages, root);
  }
  co_await messages.done();
}

Task allgather(const Call& call, const Buffer& send, const Blocks& receive) {
  const Call local = call.local();
  cluster::Bundle ours;
  cluster::Bundle theirs;
  const bool goes_alone = !ours.add(call.rank, send);
  co_await cluster::collect(local, ours, leader);
  if (call.rank == leader) co_await cluster::trade(call, ours, theirs, leader);
  co_await cluster::broadcast(local, theirs, leader);

  Messages messages(call);
  theirs.deliver(call, receive, messages);
  for (int rank = 0; goes_alone && rank < call.size; ++rank)
    messages.send(send, (call.rank + rank) % call.size);
  co_await messages.done();
}

Task reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive, const Reducer& reducer,
            const int& root) {
  if (root == root_rank) {
    co_await algorithms::receive_from(call, receive, leader);
  } else if (root == every_rank) {
    const Call local = call.local();
    co_await reduce_across(call, send, reducer, leader, &receive);
    co_await run_bcast(local, receive, leader);
  } else {
    co_await reduce_across(call, send, reducer, root, nullptr);
  }
}

Task reduce_scatter(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                    const std::vector<Count>& counts, const Reducer& reducer) {
  const Scratch memory(call.rank == leader ? send->bytes() : 0);
  const Buffer result = Buffer::of_bytes(memory.data(), memory.size());
  co_await reduce_across(call, send, reducer, leader, &result);

  std::vector<Buffer> shares;
  for (std::size_t rank = 0, offset = 0; call.rank == leader && rank < counts.size(); ++rank) {
    shares.push_back(Buffer::of_bytes(memory.data() + offset, counts[rank] * reducer.type().size()));
    offset += shares.back().bytes();
  }
  const Call local = call.local();
  const Blocks blocks(std::move(shares));
  const OptionalBuffer own = receive;
  co_await run_scatter(local, blocks, own, leader);
}

}  // namespace skua::coll::intercomm
