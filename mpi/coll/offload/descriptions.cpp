// The rule for what is offered. It uses only facts that the standard makes the same on all ranks.

#include <algorithm>

#include "mpi/coll/offload/offer.hpp"
#include "mpi/coll/reduction.hpp"

namespace skua::coll::offload {
namespace {

std::optional<Offer> if_suitable(const Offer& offer) {
  // Libraries of collectives count in 32 bits here and there.
  const std::size_t bytes = std::max(offer.in_bytes, offer.out_bytes);
  if (bytes == 0 || bytes > INT32_MAX) return {};
  const Reducer* reducer = offer.reducer;
  if (reducer != nullptr && !library->can_reduce(reducer->op().kind(), reducer->type().primitive()))
    return {};
  return offer;
}

}  // namespace

std::optional<Offer> barrier(const Call& /*call*/) { return Offer{Kind::barrier}; }

std::optional<Offer> bcast(const Call& call, const Buffer& buffer, int root) {
  Offer offer{.kind = Kind::bcast, .in_bytes = buffer.bytes(), .out_bytes = buffer.bytes(), .root = root};
  (call.rank == root ? offer.input : offer.output) = buffer;
  return if_suitable(offer);
}

std::optional<Offer> allgather(const Call& call, const OptionalBuffer& send, const Blocks& receive) {
  if (!receive.listed().empty()) return {};
  const Buffer all = receive.whole(call.size);
  return if_suitable({Kind::allgather, send, receive[0].bytes(), all, all.bytes()});
}

std::optional<Offer> alltoall(const Call& call, const OptionalBlocks& send, const Blocks& receive) {
  if (!send || !receive.listed().empty()) return {};
  const Buffer all = receive.whole(call.size);
  return if_suitable({Kind::alltoall, send->whole(call.size), all.bytes(), all, all.bytes()});
}

std::optional<Offer> reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                            const Reducer& reducer, int root) {
  const std::size_t bytes = (send ? *send : receive).bytes();
  const OptionalBuffer output = root == every_rank || root == call.rank ? receive : OptionalBuffer();
  return if_suitable({root == every_rank ? Kind::allreduce : Kind::reduce, send, bytes, output, bytes,
                      std::max(root, 0), &reducer});
}

std::optional<Offer> reduce_scatter(const Call& /*call*/, const OptionalBuffer& send, const Buffer& receive,
                                    const std::vector<Count>& counts, const Reducer& reducer) {
  if (!send || std::ranges::count(counts, counts.front()) != std::ssize(counts)) return {};
  return if_suitable({Kind::reduce_scatter, send, send->bytes(), receive, receive.bytes(), 0, &reducer});
}

}  // namespace skua::coll::offload
