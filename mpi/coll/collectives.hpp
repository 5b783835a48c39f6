#pragma once

#include <optional>
#include <vector>

#include "mpi/coll/blocks.hpp"
#include "mpi/core/request.hpp"
#include "mpi/datatype/op.hpp"

// The collectives, for intra- and intercommunicators. Each returns its request, or null in the blocking form.
// Arguments have been checked, except whether an operation suits a datatype. One that has no meaning on
// this rank is given as Buffer{} or Blocks{}. On an intercommunicator `root` may be root_rank or proc_null.
namespace skua::coll {

enum class Form { blocking, nonblocking, persistent };

// Nothing stands for MPI_IN_PLACE.
using OptionalBuffer = std::optional<Buffer>;
using OptionalBlocks = std::optional<Blocks>;

inline bool is_root(int root, const Communicator& comm) {
  return root == (comm.is_inter() ? root_rank : comm.rank());
}

Request* barrier(Form form, Communicator& comm);
// The last collective of an intracommunicator. After it no rank needs another, in a component either.
void final_barrier(Communicator& comm);
Request* bcast(Form form, const Buffer& buffer, int root, Communicator& comm);

Request* gather(Form form, const OptionalBuffer& send, const Blocks& receive, int root, Communicator& comm);
Request* scatter(Form form, const Blocks& send, const OptionalBuffer& receive, int root, Communicator& comm);
Request* allgather(Form form, const OptionalBuffer& send, const Blocks& receive, Communicator& comm);
Request* alltoall(Form form, const OptionalBlocks& send, const Blocks& receive, Communicator& comm);

Request* reduce(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op, int root,
                Communicator& comm);
Request* allreduce(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op,
                   Communicator& comm);
// `counts` has an entry for each rank of the local group, `send` holds their sum and `receive` this rank's.
// In place, the input is the sum's worth of elements at the address of `receive`.
Request* reduce_scatter(Form form, const OptionalBuffer& send, const Buffer& receive,
                        const std::vector<Count>& counts, const Op& op, Communicator& comm);
Request* scan(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op, Communicator& comm);
// Rank 0 leaves `receive` alone.
Request* exscan(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op,
                Communicator& comm);

}  // namespace skua::coll
