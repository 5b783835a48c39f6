#include "mpi/coll/cluster/bundle.hpp"

#include <cstring>

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/algorithms/binomial_tree.hpp"
#include "mpi/coll/choices.hpp"

namespace skua::coll::cluster {
namespace {

constexpr std::size_t longest_block = 4 * KiB;

struct Label {
  std::int32_t rank;
  std::uint16_t bytes;
  std::uint16_t goes_alone;
};

// Calls visit(label, entry), where the entry is the label's bytes and then the block's.
template <class Visit>
void for_each_entry(std::span<const std::byte> bytes, Visit visit) {
  while (!bytes.empty()) {
    Label label{};
    std::memcpy(&label, bytes.data(), sizeof label);
    visit(label, bytes.first(sizeof label + label.bytes));
    bytes = bytes.subspan(sizeof label + label.bytes);
  }
}

Buffer as_buffer(const std::size_t& size) { return Buffer::of_bytes(&size, sizeof size); }
Buffer as_buffer(std::span<const std::byte> bytes) { return Buffer::of_bytes(bytes.data(), bytes.size()); }

// The rank, in one stage of a collective, that a block must pass through.
using Route = int (*)(const Placement* placement, int rank);

Task pass_up(const Call& stage, Bundle& bundle, int root) {
  const algorithms::BinomialTree tree(stage, root);
  for (int child = 1; child <= tree.farthest_child(); child *= 2)
    co_await receive_bundle(stage, bundle, stage.ahead(child));
  if (!tree.is_root()) co_await send_bundle(stage, bundle, tree.parent());
}

Task pass_down(const Call& stage, Bundle& bundle, int root, const Placement* placement, Route route) {
  const algorithms::BinomialTree tree(stage, root);
  if (!tree.is_root()) co_await receive_bundle(stage, bundle, tree.parent());
  for (int child = tree.farthest_child(); child > 0; child /= 2) {
    Bundle given;
    for_each_entry(std::exchange(bundle.bytes, {}),
                   [&](const Label& label, std::span<const std::byte> entry) {
                     const bool goes = stage.distance(stage.rank, route(placement, label.rank)) >= child;
                     std::vector<std::byte>& to = goes ? given.bytes : bundle.bytes;
                     to.insert(to.end(), entry.begin(), entry.end());
                   });
    co_await send_bundle(stage, given, stage.ahead(child));
  }
}

}  // namespace

bool Bundle::add(int rank, const Buffer& block) {
  const bool is_short = block.bytes() <= longest_block;
  const Label label{rank, static_cast<std::uint16_t>(is_short ? block.bytes() : 0), !is_short};
  const std::size_t start = bytes.size();
  bytes.resize(start + sizeof label + label.bytes);
  std::memcpy(&bytes[start], &label, sizeof label);
  if (label.bytes != 0) pack(block, 0, std::span(bytes).last(label.bytes));
  return is_short;
}

std::vector<int> Bundle::add_all(const Blocks& blocks, int ranks, int except) {
  std::vector<int> left_out;
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank != except && !add(rank, blocks[rank])) left_out.push_back(rank);
  }
  return left_out;
}

void Bundle::deliver(const Call& call, const Blocks& places, Messages& messages, int source) const {
  for_each_entry(bytes, [&](const Label& label, std::span<const std::byte> entry) {
    const Buffer place = places[label.rank];
    if (label.goes_alone != 0) {
      messages.receive(place, source == undefined ? label.rank : source);
    } else if (const std::size_t length = fit(call, label.bytes, place.bytes())) {
      unpack(place, 0, entry.subspan(sizeof label, length));
    }
  });
}

Task send_bundle(const Call& call, const Bundle& bundle, int destination) {
  const std::size_t size = bundle.bytes.size();
  Messages messages(call);
  messages.send(as_buffer(size), destination);
  messages.send(as_buffer(bundle.bytes), destination);
  co_await messages.done();
}

Task receive_bundle(const Call& call, Bundle& bundle, int source) {
  std::size_t size = 0;
  Messages messages(call);
  messages.receive(as_buffer(size), source);
  co_await messages.done();
  bundle.bytes.resize(bundle.bytes.size() + size);
  messages.receive(as_buffer(std::span(bundle.bytes).last(size)), source);
  co_await messages.done();
}

Task trade(const Call& call, const Bundle& ours, Bundle& theirs, int partner) {
  const std::size_t size = ours.bytes.size();
  std::size_t their_size = 0;
  co_await algorithms::swap_with(call, partner, as_buffer(size), as_buffer(their_size));
  theirs.bytes.resize(their_size);
  co_await algorithms::swap_with(call, partner, as_buffer(ours.bytes), as_buffer(theirs.bytes));
}

Task collect(const Call& call, Bundle& bundle, int root) {
  const Call node = call.within_node();
  const int leader = call.is_far ? call.place_of_leader(root) : root;
  co_await pass_up(node, bundle, leader);
  if (!call.is_far || node.rank != leader) co_return;
  const Call leaders = call.among_leaders(root);
  co_await pass_up(leaders, bundle, call.placement->node_of(root));
}

Task distribute(const Call& call, Bundle& bundle, int root) {
  constexpr Route to_node = [](const Placement* placement, int rank) { return placement->node_of(rank); };
  constexpr Route to_place = [](const Placement* placement, int rank) {
    return placement != nullptr ? placement->place_of(rank) : rank;
  };
  const Call node = call.within_node();
  const int leader = call.is_far ? call.place_of_leader(root) : root;
  if (call.is_far && node.rank == leader) {
    const Call leaders = call.among_leaders(root);
    co_await pass_down(leaders, bundle, call.placement->node_of(root), call.placement, to_node);
  }
  co_await pass_down(node, bundle, leader, call.placement, to_place);
}

Task broadcast(const Call& call, Bundle& bundle, int root) {
  std::size_t size = bundle.bytes.size();
  const Buffer announcement = as_buffer(size);
  co_await run_bcast(call, announcement, root);
  bundle.bytes.resize(size);
  const Buffer contents = as_buffer(bundle.bytes);
  co_await run_bcast(call, contents, root);
}

}  // namespace skua::coll::cluster
