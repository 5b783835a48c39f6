#pragma once

#include "mpi/coll/call.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/datatype/reducer.hpp"

// Collectives that choose their own algorithm, for use as a stage of another.
namespace skua::coll {

Task run_barrier(const Call& call);
Task run_bcast(const Call& call, const Buffer& buffer, const int& root);
Task run_scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, const int& root);
Task run_reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive, const Reducer& reducer,
                const int& root);

}  // namespace skua::coll
