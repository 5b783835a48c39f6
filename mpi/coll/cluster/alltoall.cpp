#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/cluster/algorithms.hpp"

namespace skua::coll::cluster {
namespace {

// Past this, passing a block on costs more than a message of its own.
constexpr std::size_t longest_block = 256;

// What one leader sends to another. It has room for the largest node on both sides.
std::size_t crate_bytes(const Placement& placement, std::size_t block) {
  return block * placement.largest() * placement.largest();
}

bool goes_by_leaders(const Call& call, std::size_t block) {
  constexpr std::size_t most_for_a_leader = 2 * MiB;
  const Placement& placement = *call.placement;
  return placement.nodes() < call.size &&
         placement.nodes() * crate_bytes(placement, block) <= most_for_a_leader;
}

// Calls visit(the block's place in a leader's rows, its place in the crates). There is a row for each rank of
// this node, with a block for every rank. A crate is ordered by sender, and then by receiver.
template <class Visit>
void for_each_block(const Call& call, bool outgoing, Visit visit) {
  const Placement& placement = *call.placement;
  const std::size_t width = placement.largest();
  for (int node = 0; node < placement.nodes(); ++node) {
    const std::span<const int> ranks = placement.ranks_on(node);
    for (std::size_t near = 0; std::cmp_less(near, call.ranks_on_node()); ++near) {
      for (std::size_t far = 0; far < ranks.size(); ++far)
        visit(near * call.size + ranks[far],
              (node * width + (outgoing ? near : far)) * width + (outgoing ? far : near));
    }
  }
}

Task exchange_rows(const Call& call, std::byte* rows, std::size_t block) {
  const Call leaders = call.among_leaders(every_rank);
  const std::size_t crate = crate_bytes(*call.placement, block);
  std::vector<std::byte> outgoing(leaders.size * crate);
  const Scratch incoming(outgoing.size());
  for_each_block(call, true, [&](std::size_t in_rows, std::size_t in_crates) {
    copy_bytes(&outgoing[in_crates * block], rows + in_rows * block, block);
  });
  if (crate <= longest_block && !are_few(leaders.size)) {
    co_await algorithms::bruck_alltoall(leaders, outgoing.data(), incoming.data(), crate);
  } else {
    const Blocks send(Buffer::of_bytes(outgoing.data(), crate));
    const Blocks receive(Buffer::of_bytes(incoming.data(), crate));
    co_await algorithms::direct_exchange(leaders, send, receive);
    copy_own_block(call, send[leaders.rank], receive[leaders.rank]);
  }
  for_each_block(call, false, [&](std::size_t in_rows, std::size_t in_crates) {
    copy_bytes(rows + in_rows * block, incoming.data() + in_crates * block, block);
  });
}

Task alltoall_by_leaders(const Call& call, std::span<std::byte> row, std::size_t block) {
  const Call node = call.within_node();
  const Scratch memory(node.rank == 0 ? node.size * row.size() : 0);
  const Blocks rows(Buffer::of_bytes(memory.data(), row.size()));
  const OptionalBuffer own = Buffer::of_bytes(row.data(), row.size());
  co_await algorithms::direct_gather(node, own, rows, 0);
  if (node.rank == 0) co_await exchange_rows(call, memory.data(), block);
  co_await algorithms::direct_scatter(node, rows, own, 0);
}

}  // namespace

bool suits_alltoall(const Call& call, const Blocks& receive) {
  const std::size_t block = receive[0].bytes();
  return receive.listed().empty() && block != 0 && block <= longest_block &&
         (goes_by_leaders(call, block) || !are_few(call.size));
}

Task alltoall(const Call& call, const Blocks& send, const Blocks& receive) {
  const std::size_t block = receive[0].bytes();
  std::vector<std::byte> row(call.size * block);
  if (const std::size_t sent = send[0].bytes(); sent == block) {
    pack(send.whole(call.size), 0, row);
  } else {
    for (int rank = 0; rank < call.size; ++rank)
      pack(send[rank], 0, {&row[rank * block], fit(call, sent, block)});
  }
  Task task = goes_by_leaders(call, block) ? alltoall_by_leaders(call, row, block)
                                           : algorithms::bruck_alltoall(call, row.data(), row.data(), block);
  co_await task;
  unpack(receive.whole(call.size), 0, row);
}

}  // namespace skua::coll::cluster
