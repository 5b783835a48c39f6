#include "mpi/coll/skipping.hpp"

#include "mpi/coll/launch.hpp"

namespace skua::coll {
namespace {

Task heed_faults(const Call& call) {
  if (faults::any()) call.port.health().throw_collective_fault();
  return {};
}

}  // namespace

Request* stand_by(Form form, Communicator& comm) { return launch(form, comm, heed_faults); }

}  // namespace skua::coll
