#include "mpi/coll/cluster/algorithms.hpp"
#include "mpi/coll/cluster/node_order.hpp"
#include "mpi/coll/level.hpp"

namespace skua::coll::cluster {
namespace {

int node_of_root(const Call& call, int root) {
  return root == every_rank ? root : call.placement->node_of(root);
}

// Leaves the node's result at `sum` on its leader. A rank that is alone has nothing to do: see node_result.
Task reduce_on_node(const Call& node, node::Board* board, const Reduction& reduction, std::byte* sum,
                    int leader) {
  if (node.size == 1) co_return;
  const Reduction stage(reduction.reducer, reduction.in, node.rank == leader ? sum : nullptr,
                        reduction.bytes);
  co_await level::reduce(node, board, stage, leader);
}

const std::byte* node_result(const Call& node, const Reduction& reduction, const std::byte* sum) {
  return node.size == 1 ? reduction.in : sum;
}

Task reduce_by_leaders(const Call& call, node::Board* board, const Reduction& reduction, int root) {
  const Call node = call.within_node();
  const int leader = call.place_of_leader(root);
  const Scratch own_sum =
      node.rank == leader && reduction.out == nullptr ? Scratch(reduction.bytes) : Scratch();
  std::byte* sum = reduction.out != nullptr ? reduction.out : own_sum.data();
  co_await reduce_on_node(node, board, reduction, sum, leader);
  if (node.rank == leader) {
    const Call leaders = call.among_leaders(root);
    const Reduction stage(reduction.reducer, node_result(node, reduction, sum), sum, reduction.bytes);
    co_await level::reduce(leaders, nullptr, stage, node_of_root(call, root));
  }
  const Buffer result = reduction.output();
  if (root == every_rank) co_await level::bcast(node, board, result, leader);
}

// The first `owners` ranks of each node reduce a slice each, there and then with their counterparts.
// So they share the arithmetic and the work of the network.
Task reduce_by_slices(const Call& call, node::Board* board, const Reduction& reduction, int root,
                      int owners) {
  const Call node = call.within_node();
  std::vector<std::size_t> bounds = even_bounds(reduction.bytes, reduction.reducer.unit(), owners);
  bounds.resize(node.size + 1, reduction.bytes);
  const Scratch memory(bounds[node.rank + 1] - bounds[node.rank]);
  const Reduction within(reduction.reducer, reduction.in, memory.data(), reduction.bytes);
  co_await level::reduce_scatter(node, board, within, bounds);

  const Blocks slices = reduction.out != nullptr ? shares_of(reduction.output(), bounds) : Blocks();
  const Buffer own =
      reduction.out != nullptr ? slices[node.rank] : Buffer::of_bytes(memory.data(), memory.size());
  if (own.count != 0) {
    const Call counterparts = call.among_counterparts();
    const Reduction across(reduction.reducer, memory.data(), own.address, own.bytes());
    co_await level::reduce(counterparts, nullptr, across, node_of_root(call, root));
  }

  if (root == every_rank) {
    co_await level::allgather(node, board, own, slices, bounds[1]);
  } else if (node_of_root(call, root) == call.placement->own_node()) {
    const OptionalBuffer given = call.rank == root ? OptionalBuffer() : own;
    const int place = call.placement->place_of(root);
    co_await algorithms::direct_gather(node, given, slices, place);
  }
}

}  // namespace

Task reduce(const Call& call, node::Board* board, const Reduction& reduction, int root) {
  if (are_all_alone(call)) return level::reduce(call, nullptr, reduction, root);
  constexpr std::size_t shortest_slice = 32 * KiB;
  const std::size_t owners =
      std::min<std::size_t>(reduction.bytes / shortest_slice, call.placement->smallest());
  return owners < 2 ? reduce_by_leaders(call, board, reduction, root)
                    : reduce_by_slices(call, board, reduction, root, static_cast<int>(owners));
}

Task reduce_scatter(const Call& call, node::Board* board, const Reduction& reduction, Bounds bounds) {
  const Call node = call.within_node();
  const Scratch sum(node.rank == 0 && node.size > 1 ? reduction.bytes : 0);
  co_await reduce_on_node(node, board, reduction, sum.data(), 0);

  Scratch node_shares;
  Blocks shares;
  if (node.rank == 0) {
    const Placement& placement = *call.placement;
    const NodeOrder order(placement, [&](int rank) { return bounds[rank + 1] - bounds[rank]; });
    const Buffer vector = Buffer::of_bytes(node_result(node, reduction, sum.data()), reduction.bytes);
    const Scratch ordered(placement.is_consecutive() ? 0 : reduction.bytes);
    for (int position = 0; !placement.is_consecutive() && position < call.size; ++position) {
      const Buffer share = share_of(vector, bounds, placement.order()[position]);
      copy_bytes(ordered.data() + order.bounds()[position], share.address, share.bytes());
    }
    std::vector<std::size_t> within(node.size + 1);
    for (int place = 0; place <= node.size; ++place)
      within[place] = order.bounds_within_node()[place] - order.bounds_within_node().front();
    node_shares = Scratch(within.back());
    shares = shares_of(Buffer::of_bytes(node_shares.data(), node_shares.size()), within);

    const Call leaders = call.among_leaders(every_rank);
    const std::vector<std::size_t> across = order.bounds_of_nodes();
    const Reduction stage(reduction.reducer, placement.is_consecutive() ? vector.address : ordered.data(),
                          node_shares.data(), reduction.bytes);
    co_await level::reduce_scatter(leaders, nullptr, stage, across);
  }
  const OptionalBuffer own = Buffer::of_bytes(reduction.out, bounds[call.rank + 1] - bounds[call.rank]);
  co_await algorithms::direct_scatter(node, shares, own, 0);
}

// Each node scans its own ranks, and puts the result of all earlier nodes in front. If a node's ranks are not
// consecutive, every rank counts as a node.
Task scan(const Call& call, const Reduction& reduction, bool inclusive) {
  const bool goes_by_nodes = call.placement->is_consecutive();
  const Call node = goes_by_nodes ? call.within_node() : Call{call.schedule, call.port, call.tag, 0, 1};
  const Scratch earlier(reduction.bytes);
  const Scratch sum(node.rank == 0 && node.size > 1 ? reduction.bytes : 0);
  co_await reduce_on_node(node, nullptr, reduction, sum.data(), 0);
  if (node.rank == 0) {
    const Call leaders = goes_by_nodes ? call.among_leaders(every_rank) : call;
    const Reduction stage(reduction.reducer, node_result(node, reduction, sum.data()), earlier.data(),
                          reduction.bytes);
    co_await algorithms::butterfly_exscan(leaders, stage);
  }
  co_await algorithms::doubling_scan(node, reduction, inclusive);
  if (call.rank == node.rank) co_return;

  co_await algorithms::binomial_bcast(node, Buffer::of_bytes(earlier.data(), earlier.size()), 0);
  if (inclusive || node.rank != 0) {
    reduction.reducer.combine(earlier.data(), reduction.out, reduction.out, reduction.bytes);
  } else {
    copy_bytes(reduction.out, earlier.data(), reduction.bytes);
  }
}

}  // namespace skua::coll::cluster
