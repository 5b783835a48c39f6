#pragma once

#include <vector>

#include "mpi/coll/call.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/datatype/reducer.hpp"

// The collectives of an intercommunicator that go through each group's rank 0.
namespace skua::coll::intercomm {

Task barrier(const Call& call);
Task bcast(const Call& call, const Buffer& buffer, const int& root);
// In these three only short blocks do.
Task gather(const Call& call, const Buffer& send, const Blocks& receive, int root);
Task scatter(const Call& call, const Blocks& send, const Buffer& receive, int root);
Task allgather(const Call& call, const Buffer& send, const Blocks& receive);
// `root` may be every_rank.
Task reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive, const Reducer& reducer,
            const int& root);
Task reduce_scatter(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                    const std::vector<Count>& counts, const Reducer& reducer);

}  // namespace skua::coll::intercomm
