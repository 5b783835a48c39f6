#include "mpi/p2p/partitioned_request.hpp"

#include "mpi/base/hash.hpp"

namespace skua::p2p {
namespace {

Buffer all_partitions(const Buffer& first, int partitions) {
  Count total = 0;
  if (__builtin_mul_overflow(std::max<Count>(first.count, first.bytes()), partitions, &total)) {
    fail(ErrorClass::count, partitions, " partitions of ", first.count, " elements exceed 2^63 bytes");
  }
  return first.slice(0, first.count * partitions);
}

}  // namespace

PartitionedRequest::PartitionedRequest(End end, const Buffer& first, int partitions, int peer, int tag,
                                       Communicator& comm)
    : Request(comm.lane()),
      buffer_(all_partitions(first, partitions)),
      division_{first.bytes(), buffer_.bytes()},
      partitions_(partitions),
      peer_(peer),
      tag_(tag),
      port_(open_port(end, peer, tag, comm)),
      type_(first.type) {}

Port PartitionedRequest::open_port(End end, int peer, int tag, Communicator& comm) {
  const auto series = [&](End which, int other_rank) {
    return mix(mix(mix(comm.context(Traffic::partitioned), static_cast<int>(which)), other_rank), tag);
  };
  const std::uint64_t earlier = comm.count(series(end, peer));
  const End other_end = end == End::sender ? End::receiver : End::sender;
  return {comm, mix(series(end, peer), earlier), mix(series(other_end, comm.rank()), earlier)};
}

void PartitionedRequest::check_partition(int partition) const {
  if (partition >= 0 && partition < partitions_) return;
  fail(ErrorClass::arg, "there is no partition ", partition, "; the request has ", partitions_,
       ", numbered from 0");
}

}  // namespace skua::p2p
