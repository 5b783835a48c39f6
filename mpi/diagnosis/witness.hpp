#pragma once

#include "pmix/client/rank_status.hpp"

namespace skua::diagnosis {

// Has the threads that stall answer mpirun's questions.
void testify_in(pmix::RankStatus& status);

}  // namespace skua::diagnosis
