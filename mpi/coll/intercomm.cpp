#include "mpi/coll/intercomm.hpp"

#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::intercomm {
namespace {

constexpr int leader = 0;

// Reduces within the local group. Its leader sends the result to `destination` in the other group, and
// receives that group's into `incoming`, if that is given.
Task reduce_across(const Call& call, const Buffer& send, const Reducer& reducer, int destination,
                   const Buffer* incoming) {
  const Call local = call.local();
  const bool leads = call.rank == leader;
  const Scratch memory(leads ? send.bytes() : 0);
  const Buffer result = Buffer::of_bytes(memory.data(), memory.size());
  const Reduction reduction(send, leads ? &result : nullptr, reducer);
  co_await algorithms::binomial_reduce(local, reduction, leader);
  if (!leads) co_return;
  p2p::Transfers transfers = call.transfers();
  transfers.send(result, destination);
  if (incoming != nullptr) transfers.receive(*incoming, leader);
  co_await transfers.done();
}

}  // namespace

Task barrier(const Call& call) {
  const Call local = call.local();
  const Buffer nothing;
  co_await algorithms::dissemination_barrier(local);
  if (call.rank == leader) co_await algorithms::swap_with(call, leader, nothing, nothing);
  co_await algorithms::binomial_bcast(local, nothing, leader);
}

Task bcast(const Call& call, const Buffer& buffer, const int& root) {
  p2p::Transfers transfers = call.transfers();
  if (root == root_rank) transfers.send(buffer, leader);
  if (root >= 0 && call.rank == leader) transfers.receive(buffer, root);
  co_await transfers.done();
  const Call local = call.local();
  if (root >= 0) co_await algorithms::binomial_bcast(local, buffer, leader);
}

Task reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive, const Reducer& reducer,
            const int& root) {
  if (root == root_rank) {
    p2p::Transfers transfers = call.transfers();
    transfers.receive(receive, leader);
    co_await transfers.done();
  } else if (root == every_rank) {
    const Call local = call.local();
    co_await reduce_across(call, *send, reducer, leader, &receive);
    co_await algorithms::binomial_bcast(local, receive, leader);
  } else {
    co_await reduce_across(call, *send, reducer, root, nullptr);
  }
}

Task reduce_scatter(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                    const std::vector<Count>& counts, const Reducer& reducer) {
  const Scratch memory(call.rank == leader ? send->bytes() : 0);
  const Buffer result = Buffer::of_bytes(memory.data(), memory.size());
  co_await reduce_across(call, *send, reducer, leader, &result);

  std::vector<Buffer> shares;
  for (std::size_t rank = 0, offset = 0; call.rank == leader && rank < counts.size(); ++rank) {
    shares.push_back(Buffer::of_bytes(memory.data() + offset, counts[rank] * reducer.type().size()));
    offset += shares.back().bytes();
  }
  const Call local = call.local();
  const Blocks blocks(std::move(shares));
  const OptionalBuffer own = receive;
  co_await algorithms::direct_scatter(local, blocks, own, leader);
}

}  // namespace skua::coll::intercomm
