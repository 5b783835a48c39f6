#pragma once

#include <string>
#include <vector>

#include "pmix/launcher/placement/layout.hpp"
#include "pmix/launcher/placement/topology.hpp"
#include "pmix/launcher/system/program.hpp"

namespace skua::launcher {

struct RankPlan {
  int rank = 0;
  int app_number = 0;
  // Empty for no binding.
  CpuSet cpus;
  // On top of its program's.
  Environment environment;
};

// One host's share of a job, with every choice made.
struct JobPlan {
  // Those without a rank here are empty.
  std::vector<App> apps;
  std::vector<RankPlan> ranks;
};

// Leaves `topology` with the CPUs that --cpu-set allows.
void keep_to_allowed_cpus(Topology& topology, const Placement& placement);

// Binds the ranks that the layout gives to one of its hosts.
JobPlan place_ranks(const JobRequest& request, const Layout& layout, int host, const Topology& topology);

// Finds the program and settles its environment, on top of `inherited`.
App prepare_app(const JobRequest& request, const AppRequest& app, const Environment& inherited);

// All of these steps, and the choice of GPUs.
JobPlan plan_share(const JobRequest& request, const Layout& layout, int host, const Topology& topology,
                   const Environment& inherited);

// Such as "is bound to CPUs 0-1 [BB/..][../..]", with sockets in brackets and a slash between cores.
std::string binding_text(const RankPlan& rank, const Topology& topology);

}  // namespace skua::launcher
