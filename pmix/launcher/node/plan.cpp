#include "pmix/launcher/node/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/failure.hpp"
#include "pmix/launcher/node/redirect.hpp"
#include "pmix/launcher/placement/gpus.hpp"
#include "pmix/launcher/placement/mapping.hpp"

namespace skua::launcher {
namespace {

namespace fs = std::filesystem;

std::vector<CpuSet> pinned_cpus(const JobPlan& plan, const Layout& layout, const Placement& placement,
                                const Topology& topology) {
  std::vector<CpuSet> cpus;
  for (const RankPlan& rank : plan.ranks) {
    const Pin& pin = layout.pins.at(rank.rank);
    try {
      cpus.push_back(cpus_of_slots(topology, placement, pin.slots));
    } catch (const Error& error) {
      fail(error.error_class(), pin.place, ": ", error.what());
    }
  }
  return cpus;
}

std::string own_or(const std::string& own, const std::string& fallback) {
  return own.empty() ? fallback : own;
}

// PMIx's leaks would fail every program that is built with AddressSanitizer or run under Valgrind. The
// user's options come last and so win.
void prepare_memory_tools(Environment& environment) {
  std::string& options = environment["LSAN_OPTIONS"];
  options =
      concat("print_suppressions=0:suppressions=\"", install_prefix(), "/share/skua/leaks.supp\":", options);
  // Under LD_AUDIT, glibc's cleanup for Valgrind frees memory that is the loader's own, which crashes these.
  environment["VALGRIND_OPTS"].insert(0, "--massif:run-libc-freeres=no --dhat:run-libc-freeres=no ");
  // Valgrind stops at a file that it cannot open, and takes any blank for the end of an option.
  const std::string suppressions = concat(install_prefix(), "/share/skua/valgrind.supp");
  if (suppressions.find_first_of(" \t") != std::string::npos || access(suppressions.c_str(), R_OK) != 0)
    return;
  environment["VALGRIND_OPTS"].insert(0, concat("--suppressions=", suppressions, ' '));
}

std::string draw(const CpuSet& cpus, const Topology& topology) {
  const std::vector<CpuSet> cores = topology.parts(Level::core);
  std::string picture;
  for (const CpuSet& socket : topology.parts(Level::package)) {
    picture += '[';
    for (const CpuSet& core : cores) {
      if (!std::ranges::includes(socket, core)) continue;
      if (picture.back() != '[') picture += '/';
      for (const int cpu : core) picture += std::ranges::count(cpus, cpu) != 0 ? 'B' : '.';
    }
    picture += ']';
  }
  return picture;
}

}  // namespace

void keep_to_allowed_cpus(Topology& topology, const Placement& placement) {
  if (placement.allowed_slots.empty()) return;
  topology.restrict_to(cpus_of_slots(topology, placement, placement.allowed_slots));
}

JobPlan place_ranks(const JobRequest& request, const Layout& layout, int host, const Topology& topology) {
  JobPlan plan;
  for (int rank = 0; rank < layout.size(); ++rank) {
    if (layout.host_of_rank[rank] == host) plan.ranks.push_back({rank, layout.app_of(rank)});
  }
  Placement placement = request.placement;
  if (!layout.pins.empty()) placement.given_cpus = pinned_cpus(plan, layout, placement, topology);

  const std::vector<CpuSet> bindings = bind_ranks(topology, placement, static_cast<int>(plan.ranks.size()));
  const CpuSet allowed = placement.allowed_slots.empty() ? CpuSet() : topology.parts(Level::node).front();
  for (std::size_t index = 0; index < bindings.size(); ++index)
    plan.ranks[index].cpus = bindings[index].empty() ? allowed : bindings[index];
  return plan;
}

App prepare_app(const JobRequest& request, const AppRequest& app, const Environment& inherited) {
  App ready{.command = app.command,
            .folder = own_or(app.folder, request.defaults.folder),
            .environment = inherited};
  if (!ready.folder.empty()) {
    if (access((ready.folder + "/.").c_str(), X_OK) != 0) fail_system("cannot start in " + ready.folder);
    ready.environment["PWD"] = fs::canonical(ready.folder);
  }
  override_with(ready.environment, request.defaults.environment);
  override_with(ready.environment, app.environment);
  prepare_memory_tools(ready.environment);
  announce_gpu_support(ready.environment);

  const auto path = ready.environment.find("PATH");
  const std::string search_path = concat(own_or(app.search_path, request.defaults.search_path), ':',
                                         path == ready.environment.end() ? "/usr/bin:/bin" : path->second);
  ready.path = find_program(app.command[0], search_path, ready.folder);
  if (request.redirect) {
    redirect_libraries(ready.environment, ready.path);
  } else {
    ready.environment.erase(redirect_variable);
  }
  return ready;
}

JobPlan plan_share(const JobRequest& request, const Layout& layout, int host, const Topology& topology,
                   const Environment& inherited) {
  JobPlan plan = place_ranks(request, layout, host, topology);
  plan.apps.resize(request.apps.size());
  if (request.action == JobRequest::Action::serve_singleton) return plan;
  for (const RankPlan& rank : plan.ranks) {
    App& app = plan.apps.at(rank.app_number);
    if (app.path.empty()) app = prepare_app(request, request.apps[rank.app_number], inherited);
  }
  if (request.gpu_binding != GpuBinding::none) {
    const VisibleGpus gpus = find_visible_gpus(plan.apps[plan.ranks.at(0).app_number].environment);
    bind_gpus(plan, request.gpu_binding, gpus, Topology::with_devices());
  }
  return plan;
}

std::string binding_text(const RankPlan& rank, const Topology& topology) {
  std::string text = rank.cpus.empty() ? "is not bound"
                                       : concat("is bound to CPUs ", cpu_list_text(rank.cpus), ' ',
                                                draw(rank.cpus, topology));
  for (const std::string& entry : environment_entries(rank.environment)) text += ", with " + entry;
  return text;
}

}  // namespace skua::launcher
