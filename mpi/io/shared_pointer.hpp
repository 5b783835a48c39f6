#pragma once

#include <memory>

#include "mpi/core/communicator.hpp"
#include "mpi/io/descriptor.hpp"

namespace skua::io {

// A number that any rank of a file can change at any time. Ranks on other nodes than rank 0 need that
// rank to make progress.
class SharedPointer {
 public:
  // Collective. It starts at 0, and lasts until rank 0 destroys its own, which needs the lane unlocked.
  static std::unique_ptr<SharedPointer> create(Communicator& comm, bool is_on_one_node);
  virtual ~SharedPointer() = default;

  // Atomically, and returns the value before.
  virtual Offset add(Offset amount) = 0;
};

}  // namespace skua::io
