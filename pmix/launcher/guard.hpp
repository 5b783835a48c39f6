#pragma once

#include "pmix/launcher/processes.hpp"

namespace skua::launcher {

// Splits mpirun in two, so that either half cleans up when the other is killed. Returns in the child, the
// supervisor, with all signals blocked. The parent passes signals on to it and exits as it does.
void fork_supervisor(const Inheritance& inheritance);

}  // namespace skua::launcher
