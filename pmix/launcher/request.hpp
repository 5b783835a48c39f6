#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "pmix/launcher/placement/hosts.hpp"
#include "pmix/launcher/placement/placement.hpp"
#include "pmix/launcher/system/environment.hpp"

namespace skua::launcher {

// One program of a job.
struct AppRequest {
  std::vector<std::string> command;
  // 0 if not given.
  int rank_count = 0;
  std::vector<Host> hosts;
  Environment environment;
  std::string folder;
  std::string search_path;
  // What a spawn gives in place of `hosts`, unread.
  std::string spawn_hosts;
  std::string spawn_hostfile;

  auto fields() {
    return std::tie(command, rank_count, environment, folder, search_path, spawn_hosts, spawn_hostfile);
  }
};

// How a rank's own GPU is shown to it: as the first of all, or alone.
enum class GpuBinding { none, first, alone };

enum class OutputTags { none, open_mpi, hydra };

struct OutputStyle {
  OutputTags tags = OutputTags::none;
  bool errors_to_output = false;
};

// A job as the user asks for it.
struct JobRequest {
  enum class Action { run, help, version, serve_singleton };

  Action action = Action::run;
  std::vector<AppRequest> apps;
  // For all apps, unless one has its own.
  AppRequest defaults;
  // The hosts that the batch system has granted.
  std::vector<Host> allocation;
  // The SKUA_<NAME> variables that --mca stands for.
  Environment parameters;

  Placement placement;
  GpuBinding gpu_binding = GpuBinding::none;
  std::string rankfile;
  int ranks_per_node = 0;
  // 0 for the number of slots.
  int universe_size = 0;
  bool report_bindings = false;

  OutputStyle output;
  // -1 for none.
  int input_rank = 0;
  // 0 for none.
  int timeout_seconds = 0;
  bool redirect = true;

  // What the other hosts are told.
  auto fields() {
    return std::tie(action, apps, defaults, placement, gpu_binding, report_bindings, input_rank, redirect);
  }
};

}  // namespace skua::launcher
