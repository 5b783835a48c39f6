#pragma once

#include <span>

#include "mpi/coll/call.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/coll/reduction.hpp"

// Collectives made of messages. They work for any ranks on any transport.
namespace skua::coll::algorithms {

// broadcast.cpp
Task dissemination_barrier(const Call& call);
Task binomial_bcast(const Call& call, Buffer buffer, int root);

// blocks.cpp. Each block goes straight to its rank, so these serve intercommunicators too.
Task direct_gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, const int& root);
Task direct_scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, const int& root);
// Leaves a rank's own block to the caller.
Task direct_exchange(const Call& call, const Blocks& send, const Blocks& receive);
Task pairwise_swap(const Call& call, const Blocks& blocks);
// Sends to and receives from one rank.
Task swap_with(const Call& call, int partner, Buffer outgoing, Buffer incoming);

// reduce.cpp. All but the scan follow ReductionOrder.
Task binomial_reduce(const Call& call, const Reduction& reduction, int root);
Task butterfly_allreduce(const Call& call, const Reduction& reduction);
// Rank r gets bytes [bounds[r], bounds[r + 1]) of the result. The output must not overlap the input.
Task direct_reduce_scatter(const Call& call, const Reduction& reduction, std::span<const std::size_t> bounds);
Task doubling_scan(const Call& call, const Reduction& reduction, bool inclusive);

}  // namespace skua::coll::algorithms
