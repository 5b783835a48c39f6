#pragma once

#include <array>
#include <csignal>

#include "pmix/launcher/plan.hpp"
#include "pmix/launcher/processes.hpp"
#include "pmix/launcher/request.hpp"

namespace skua::launcher {

// The ranks get these signals too. The first kind also ends the job.
inline constexpr std::array ending_signals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
inline constexpr std::array passing_signals = {SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU, SIGTSTP, SIGCONT};
// Tells the supervisor that mpirun has been killed.
inline constexpr int orphaned_signal = SIGPWR;

// Prints "mpirun: <message>".
void report(std::string_view message);

// Starts the ranks, serves and watches them, and exits with the job's status once nothing of it is left.
// All signals must be blocked when it is called.
[[noreturn]] void supervise(const JobRequest& request, const JobPlan& plan, const Inheritance& inheritance);

}  // namespace skua::launcher
