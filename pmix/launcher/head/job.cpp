#include "pmix/launcher/head/job.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "pmix/launcher/node/server.hpp"

namespace skua::launcher {
namespace {

// Ranks often fail together, and the one that prints why need not be the first to exit.
constexpr Milliseconds time_for_last_words(100);

}  // namespace

Job::Job(int number, JobRequest request, EventLoop& loop, Tree& tree)
    : number(number),
      request(std::move(request)),
      tree_(tree),
      deadline_(loop, [this] { ending_ == Ending::soon ? end(SIGTERM) : signal_ranks(SIGKILL); }) {}

void Job::find_hosts(Machines& machines) {
  if (!roster) {
    nodes = machines.reach(hosts_to_survey(request));
    if (!machines.is_settled()) return;
    layout = lay_out(request, [&](const Host& host) { return machines.capacity(host); });
    layout.universe_size = std::max(layout.universe_size, outer_ranks + layout.size());
    roster.emplace(layout);
  }
  nodes = machines.reach(layout.hosts);
  if (!machines.is_settled()) return;
  // Each host's PMIx server must find itself under the name that it was started with.
  for (std::size_t host = 0; host < nodes.size(); ++host) {
    if (nodes[host] != root_node) layout.host_names[host] = machines.host(nodes[host]).name;
  }
  name = new_job_name();
  tree_.send(all_nodes, PrepareJob{number, name, request, layout, nodes});
  stage = Stage::preparing;
  awaited_hosts_ = nodes.size();
}

bool Job::count(const StepDone& done) {
  bindings.insert(done.bindings.begin(), done.bindings.end());
  running_ranks -= done.ranks_not_started;
  if (--awaited_hosts_ > 0) return false;
  if (stage == Stage::starting) {
    stage = Stage::running;
  } else {
    stage = Stage::starting;
    awaited_hosts_ = nodes.size();
    running_ranks = layout.size();
    tree_.send(all_nodes, StartJob{number});
  }
  return true;
}

bool Job::uses_any(const NodesLost& loss) const {
  return std::ranges::any_of(nodes, [&](int node) { return loss.includes(node); });
}

void Job::signal_ranks(int signal) const { tree_.send(all_nodes, SignalJob{number, signal}); }

void Job::end_soon() {
  if (ending_ != Ending::no) return;
  ending_ = Ending::soon;
  deadline_.start(time_for_last_words);
}

void Job::end(int signal) {
  if (std::exchange(ending_, Ending::signalled) == Ending::signalled) return;
  signal_ranks(signal);
  signal_ranks(SIGCONT);
  deadline_.start(Milliseconds(*parameters().launcher_kill_delay));
}

// Spawned ranks are not bound. The first job's ranks have split the CPUs among themselves, and only the
// kernel knows which of them are idle.
JobRequest spawned_request(const JobRequest& first, const std::vector<AppRequest>& apps,
                           const std::vector<Host>& anywhere) {
  JobRequest request{.defaults = first.defaults,
                     .placement = {.unbound = true, .allowed_slots = first.placement.allowed_slots},
                     .input_rank = -1,
                     .redirect = first.redirect};
  for (AppRequest app : apps) {
    if (app.rank_count <= 0) continue;
    app.hosts = anywhere;
    if (!app.spawn_hostfile.empty()) app.hosts = read_hostfile(app.spawn_hostfile);
    if (!app.spawn_hosts.empty()) app.hosts = parse_host_list(app.spawn_hosts);
    request.apps.push_back(std::move(app));
  }
  if (request.apps.empty()) fail(ErrorClass::arg, "a job has 1 to ", most_ranks, " ranks");
  return request;
}

}  // namespace skua::launcher
