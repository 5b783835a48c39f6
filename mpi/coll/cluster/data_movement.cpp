#include "mpi/coll/cluster/algorithms.hpp"
#include "mpi/coll/cluster/bundle.hpp"
#include "mpi/coll/cluster/node_order.hpp"
#include "mpi/coll/level.hpp"

namespace skua::coll::cluster {
namespace {

// The leaders gather their nodes' blocks into one vector, complete it among themselves and broadcast it.
Task allgather_by_leaders(const Call& call, node::Board* board, const Blocks& blocks,
                          const NodeOrder& order) {
  const bool is_in_order =
      blocks.listed().empty() && blocks[0].is_dense() && call.placement->is_consecutive();
  const Scratch staged = is_in_order ? Scratch() : Scratch(order.bytes());
  const Buffer vector = is_in_order ? Buffer::of_bytes(blocks[0].data(), order.bytes(), blocks[0].device)
                                    : Buffer::of_bytes(staged.data(), staged.size());
  const Call node = call.within_node();
  const bool leads = node.rank == 0;
  const OptionalBuffer own = leads && is_in_order ? OptionalBuffer() : blocks[call.rank];
  const Blocks neighbours = leads ? shares_of(vector, order.bounds_within_node()) : Blocks();
  co_await algorithms::direct_gather(node, own, neighbours, 0);
  if (leads) {
    const Call leaders = call.among_leaders(every_rank);
    const std::vector<std::size_t> bounds = order.bounds_of_nodes();
    co_await algorithms::dissemination_allgather(leaders, vector, bounds);
  }
  co_await level::bcast(node, board, vector, 0);
  for (int position = 0; !is_in_order && position < call.size; ++position) {
    const Buffer share = share_of(vector, order.bounds(), position);
    const int rank = call.placement->order()[position];
    if (rank != call.rank && share.count != 0) unpack(blocks[rank], 0, {share.address, share.bytes()});
  }
}

Task barrier_by_leaders(const Call& call, node::Board* board) {
  const Call node = call.within_node();
  const Buffer nothing;
  co_await level::barrier(node, board);
  if (node.rank == 0) {
    const Call leaders = call.among_leaders(every_rank);
    co_await level::barrier(leaders, nullptr);
  }
  co_await level::bcast(node, board, nothing, 0);
}

Task bcast_by_leaders(const Call& call, node::Board* board, const Buffer& buffer, int root) {
  const Call node = call.within_node();
  const int leader = call.place_of_leader(root);
  if (node.rank == leader) {
    const Call leaders = call.among_leaders(root);
    co_await level::bcast(leaders, nullptr, buffer, call.placement->node_of(root));
  }
  co_await level::bcast(node, board, buffer, leader);
}

}  // namespace

Task barrier(const Call& call, node::Board* board) {
  return are_all_alone(call) ? level::barrier(call, nullptr) : barrier_by_leaders(call, board);
}

Task bcast(const Call& call, node::Board* board, const Buffer& buffer, int root) {
  return are_all_alone(call) ? level::bcast(call, nullptr, buffer, root)
                             : bcast_by_leaders(call, board, buffer, root);
}

Task gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, int root) {
  Bundle bundle;
  const bool goes_alone = call.rank != root && !bundle.add(call.rank, *send);
  co_await collect(call, bundle, root);
  Messages messages(call);
  if (goes_alone) messages.send(*send, root);
  if (call.rank == root) {
    bundle.deliver(call, receive, messages);
    if (send) copy_own_block(call, *send, receive[root]);
  }
  co_await messages.done();
}

Task scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, int root) {
  Bundle bundle;
  const std::vector<int> left_out = bundle.add_all(send, call.rank == root ? call.size : 0, root);
  co_await distribute(call, bundle, root);
  Messages messages(call);
  for (const int rank : left_out) messages.send(send[rank], rank);
  if (call.rank != root) {
    bundle.deliver(call, Blocks::repeat(*receive), messages, root);
  } else if (receive) {
    copy_own_block(call, send[root], *receive);
  }
  co_await messages.done();
}

// A ring that takes the ranks node by node brings each block to each node once, and needs no memory of its
// own. But it has a round for each rank, and each lasts as long as the longest block takes.
Task allgather(const Call& call, node::Board* board, const Blocks& blocks, std::size_t longest) {
  if (longest == 0) co_return;
  const NodeOrder order(*call.placement, [&](int rank) { return blocks[rank].bytes(); });
  const std::size_t average = order.bytes() / call.size;
  if (average >= 64 * KiB && longest <= 2 * average) {
    const Call ring = call.in_node_order();
    co_await algorithms::ring_allgather(ring, blocks);
  } else {
    co_await allgather_by_leaders(call, board, blocks, order);
  }
}

}  // namespace skua::coll::cluster
