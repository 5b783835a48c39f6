#pragma once

#include "mpi/coll/call.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/coll/reduction.hpp"

// Collectives made of messages. They work for any ranks on any transport.
namespace skua::coll::algorithms {

// pair.cpp. The first three send even what is empty.
Task send_to(const Call& call, const Buffer& buffer, int destination);
Task receive_from(const Call& call, const Buffer& buffer, int source);
Task swap_with(const Call& call, int partner, Buffer outgoing, Buffer incoming);
// One rank's part in any collective that moves blocks between two.
struct PairBlocks {
  Buffer outgoing{};
  Buffer incoming{};
  OptionalBuffer own{};
  Buffer own_room{};
};
Task pair_exchange(const Call& call, const PairBlocks& blocks);

// broadcast.cpp
Task dissemination_barrier(const Call& call);
Task binomial_bcast(const Call& call, Buffer buffer, int root);
// No rank sends the buffer more than twice over.
Task scatter_allgather_bcast(const Call& call, Buffer buffer, int root);
// Each rank has its share of `vector`, a buffer of bytes, and gets all others. Rank `complete` has them
// already.
Task dissemination_allgather(const Call& call, Buffer vector, Bounds bounds, int complete = undefined);

// blocks.cpp. Where each block goes straight to its rank, they serve intercommunicators too,
// and send no block that is empty. That makes a sparse exchange cheap.
Task direct_gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, int root);
Task direct_scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, int root);
// These two leave a rank's own block to the caller.
Task direct_exchange(const Call& call, const Blocks& send, const Blocks& receive);
Task direct_allgather(const Call& call, Buffer own, const Blocks& receive);
Task pairwise_swap(const Call& call, const Blocks& blocks);
// In place. `blocks` go by rank in the communicator, so the call may take the ranks in any order.
Task ring_allgather(const Call& call, const Blocks& blocks);
// Of packed blocks of `block` bytes. `out` may be `in`.
Task bruck_alltoall(const Call& call, const std::byte* in, std::byte* out, std::size_t block);

// reduce.cpp. All follow ReductionOrder, and only the first has no use for every_rank as the root.
Task binomial_reduce(const Call& call, const Reduction& reduction, int root);
Task butterfly_reduce(const Call& call, const Reduction& reduction, int root);
inline Task butterfly_allreduce(const Call& call, const Reduction& reduction) {
  return butterfly_reduce(call, reduction, every_rank);
}
Task direct_reduce(const Call& call, const Reduction& reduction, int root);
// Each rank gets its share of the result. The output must not overlap the input.
Task direct_reduce_scatter(const Call& call, const Reduction& reduction, Bounds bounds);
Task halving_reduce_scatter(const Call& call, const Reduction& reduction, Bounds bounds);
// Leaves `flags` with the bits that were set on all ranks. No rank goes on before all have come.
Task agree(const Call& call, std::span<std::byte> flags);
inline Task agree(const Call& call, bool& value) {
  return agree(call, std::as_writable_bytes(std::span(&value, 1)));
}

// scan.cpp
Task doubling_scan(const Call& call, const Reduction& reduction, bool inclusive);
// For two or more ranks, none of which sends the vector more than three times over. It follows
// ReductionOrder. The output must not overlap the input.
Task butterfly_exscan(const Call& call, const Reduction& reduction);

}  // namespace skua::coll::algorithms
