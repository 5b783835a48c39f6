#include "pmix/launcher/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/gpus.hpp"
#include "pmix/launcher/mapping.hpp"
#include "pmix/launcher/redirect.hpp"

namespace skua::launcher {
namespace {

namespace fs = std::filesystem;

// How many ranks an app gets when it is not told.
std::int64_t slot_count(const JobRequest& request, const AppRequest& app, const Placement& placement,
                        int capacity) {
  if (!request.rankfile.empty()) return std::ssize(placement.given_cpus);
  if (request.ranks_per_node > 0) return request.ranks_per_node;
  const std::vector<Host>& hosts = app.hosts.empty() ? request.defaults.hosts : app.hosts;
  if (hosts.empty() || placement.ranks_per_object > 0) return capacity;
  std::int64_t slots = 0;
  for (const Host& host : hosts) slots += host.slots > 0 ? host.slots : capacity;
  return slots;
}

// A name without a slash is looked for in the search path and then, as Open MPI does, in the ranks' folder.
std::string find_program(const std::string& name, const std::string& search_path, const fs::path& folder) {
  std::vector<fs::path> candidates;
  if (name.find('/') == std::string::npos) {
    for (const std::string& entry : split(search_path, ":")) candidates.push_back(folder / entry / name);
  }
  candidates.push_back(folder / name);
  candidates.emplace_back(name);

  ProgramError error{concat("cannot find the program '", name, "'"), 127};
  std::error_code ignored;
  for (const fs::path& candidate : candidates) {
    if (!fs::exists(candidate, ignored)) continue;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) {
      return fs::absolute(candidate);
    }
    error = {concat("'", candidate.string(), "' is not an executable file"), 126};
  }
  throw error;
}

const std::string& own_or(const std::string& own, const std::string& fallback) {
  return own.empty() ? fallback : own;
}

// PMIx's leaks would fail every program that is built with AddressSanitizer. The user's options come last
// and so win.
void excuse_pmix_leaks(Environment& environment) {
  std::string& options = environment["LSAN_OPTIONS"];
  options =
      concat("print_suppressions=0:suppressions=\"", install_prefix(), "/share/skua/leaks.supp\":", options);
}

}  // namespace

JobPlan place_ranks(const JobRequest& request, Topology& topology) {
  Placement placement = request.placement;
  const auto cpus_of = [&](std::string_view slots) { return cpus_of_slots(topology, placement, slots); };
  if (!placement.allowed_slots.empty()) topology.restrict_to(cpus_of(placement.allowed_slots));
  if (!request.rankfile.empty()) placement.given_cpus = read_rankfile(request.rankfile, cpus_of);

  JobPlan plan;
  const int capacity = rank_capacity(topology, placement);
  for (int number = 0; const AppRequest& app : request.apps) {
    std::int64_t count = app.rank_count;
    if (count == 0)
      count =
          request.apps.size() > 1 && app.hosts.empty() ? 1 : slot_count(request, app, placement, capacity);
    if (std::ssize(plan.ranks) + count > most_ranks)
      fail(ErrorClass::arg, "a job has at most ", most_ranks, " ranks");
    plan.ranks.insert(plan.ranks.end(), count, {.app_number = number++});
  }
  const int size = static_cast<int>(plan.ranks.size());
  if (!request.rankfile.empty() && size > std::ssize(placement.given_cpus)) {
    fail(ErrorClass::arg, request.rankfile, " does not place rank ", placement.given_cpus.size());
  }
  if (request.input_rank >= size) {
    fail(ErrorClass::arg, "--stdin names rank ", request.input_rank, ", but the ranks are 0 to ", size - 1);
  }
  const std::int64_t universe = request.universe_size > 0
                                    ? request.universe_size
                                    : slot_count(request, request.apps[0], placement, capacity);
  plan.universe_size = static_cast<int>(std::clamp<std::int64_t>(universe, size, most_ranks));

  const std::vector<CpuSet> bindings = bind_ranks(topology, placement, size);
  if (!placement.allowed_slots.empty()) plan.cpus = topology.parts(Level::node).front();
  for (int rank = 0; rank < size; ++rank)
    plan.ranks[rank].cpus = bindings[rank].empty() ? plan.cpus : bindings[rank];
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
  excuse_pmix_leaks(ready.environment);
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

JobPlan plan_spawned_job(const JobRequest& request, const std::vector<AppRequest>& apps, const JobPlan& first,
                         const Environment& inherited) {
  JobPlan plan;
  for (int number = 0; const AppRequest& app : apps) {
    // These throw for a host that is not this machine.
    if (!app.spawn_hosts.empty()) parse_host_list(app.spawn_hosts);
    if (!app.spawn_hostfile.empty()) read_hostfile(app.spawn_hostfile);
    plan.ranks.insert(plan.ranks.end(), std::clamp(app.rank_count, 0, most_ranks + 1),
                      {number++, first.cpus});
    plan.apps.push_back(prepare_app(request, app, inherited));
    if (std::ssize(plan.ranks) > most_ranks) break;
  }
  const int size = static_cast<int>(plan.ranks.size());
  if (size < 1 || size > most_ranks) fail(ErrorClass::arg, "a job has 1 to ", most_ranks, " ranks");
  // The children's universe holds their parents too.
  plan.universe_size = std::max(first.universe_size, static_cast<int>(first.ranks.size()) + size);
  return plan;
}

}  // namespace skua::launcher
