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

// What mpirun has settled before it starts anything.
struct Setting {
  const JobRequest& request;
  const JobPlan& plan;
  const Environment& inherited;
  const Inheritance& inheritance;
};

// Starts the ranks and any jobs that they spawn, serves and watches them, and exits once nothing of them is
// left, with the status of the first failure. All signals must be blocked when it is called.
[[noreturn]] void supervise(const Setting& setting);

}  // namespace skua::launcher
