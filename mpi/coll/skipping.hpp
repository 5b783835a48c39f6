#pragma once

#include <array>

#include "mpi/coll/collectives.hpp"
#include "mpi/core/observer.hpp"

// Within a node, a rank that has no data in a collective sends nothing and is sent nothing. So it need only
// count the call, which its entry point can do at once. Each rank may choose that for itself.
namespace skua::coll {

// The part of a Team that this takes.
class CallCounts : public Extension {
 public:
  unsigned& count(Form form) { return counts_[static_cast<std::size_t>(form)]; }

  // Whether a rank with no data may have work all the same, such as passing on that of others.
  bool needs_idle_ranks = false;

 private:
  std::array<unsigned, 3> counts_{};
};

// Observers want to hear of a call's buffers and its request.
inline bool may_skip(const Communicator& comm) {
  return !threads_enabled && calls_are_direct.load(std::memory_order_relaxed) && comm.collectives &&
         !static_cast<const CallCounts&>(*comm.collectives).needs_idle_ranks;
}

// Any collective in which this rank has nothing to do, except to fail after a fault.
Request* stand_by(Form form, Communicator& comm);

// The same, after may_skip().
inline Request* skip(Form form, Communicator& comm) {
  if (form == Form::persistent || faults::any()) [[unlikely]]
    return stand_by(form, comm);
  ++static_cast<CallCounts&>(*comm.collectives).count(form);
  return form == Form::blocking ? nullptr : &FinishedRequest::sent();
}

}  // namespace skua::coll
