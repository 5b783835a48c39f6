#pragma once

#include <string>
#include <vector>

#include "pmix/launcher/request.hpp"
#include "pmix/launcher/topology.hpp"

namespace skua::launcher {

// A program that has been found, with all that its ranks share.
struct App {
  std::string path;
  std::vector<std::string> command;
  // Empty for mpirun's own.
  std::string folder;
  Environment environment;
};

struct RankPlan {
  int app_number = 0;
  // Empty for no binding.
  CpuSet cpus;
  // On top of its program's.
  Environment environment;
};

// A job with every choice made.
struct JobPlan {
  std::vector<App> apps;
  std::vector<RankPlan> ranks;
  int universe_size = 0;
  // All that the job may use. Empty for all of mpirun's.
  CpuSet cpus;
};

// The program cannot be run. The status is the one that a shell would give.
struct ProgramError {
  std::string message;
  int status = 0;
};

// Counts and places the ranks. `topology` is left with the CPUs that the job may use.
JobPlan place_ranks(const JobRequest& request, Topology& topology);

// Finds the program and settles its environment, on top of `inherited`.
App prepare_app(const JobRequest& request, const AppRequest& app, const Environment& inherited);

// Spawned ranks are not bound. The first job's ranks have split the CPUs among themselves, and only the
// kernel knows which of them are idle. Of `request`, what holds for all programs holds for these too.
JobPlan plan_spawned_job(const JobRequest& request, const std::vector<AppRequest>& apps, const JobPlan& first,
                         const Environment& inherited);

}  // namespace skua::launcher
