#pragma once

#include "mpi/io/agreement.hpp"
#include "mpi/io/file.hpp"

// Collective access in two phases: ranks exchange their data with aggregators, and each of those accesses one
// stripe of the file for all.
namespace skua::io {

// Whether a collective access goes through aggregators. All ranks get the same answer.
bool should_aggregate(const File& file, const Settings& settings, Direction direction);

// A rank's part: the first `bytes` of a buffer's packed form. They ascend in the view from a position on,
// and for a read they lie within the file.
struct Contribution {
  Offset position = 0;
  Buffer data;
  std::size_t bytes = 0;
};

// A failure goes to `attempt`, and the exchanges go on.
Task aggregate(const coll::Call& call, File& file, const Settings& settings, Direction direction,
               Contribution own, Attempt& attempt);

}  // namespace skua::io
