#pragma once

#include "pmix/client/rank_status.hpp"

namespace skua::diagnosis {

// Has each fatal signal that the program does not handle leave a stack trace: in `status` for mpirun to show,
// or on standard error if that is null. The process then dies of the signal, as it would have.
void trace_crashes(int rank, pmix::RankStatus* status);

}  // namespace skua::diagnosis
