#pragma once

#include "pmix/launcher/system/processes.hpp"

namespace skua::launcher {

// The ranks get these signals too. The first kind also ends the job.
inline constexpr std::array ending_signals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
inline constexpr std::array passing_signals = {SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU, SIGTSTP, SIGCONT};
// Tells the supervisor that mpirun has been killed.
inline constexpr int orphaned_signal = SIGPWR;

// Splits mpirun in two, so that either half cleans up when the other is killed. Returns in the child, the
// supervisor, with all signals blocked. The parent passes signals on to it and exits as it does.
void fork_supervisor(const Inheritance& inheritance);

}  // namespace skua::launcher
