#include <fcntl.h>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "pmix/client/library.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/gpus.hpp"
#include "pmix/launcher/guard.hpp"
#include "pmix/launcher/options.hpp"
#include "pmix/launcher/output.hpp"
#include "pmix/launcher/server.hpp"
#include "pmix/launcher/supervisor.hpp"

namespace skua::launcher {
namespace {

// A closed one would be taken by the next file that is opened, and receive the ranks' output.
void open_standard_files() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

void report_bindings(const JobPlan& plan) {
  for (int rank = 0; const RankPlan& placed : plan.ranks) {
    std::string line =
        concat("rank ", rank++, " on ", this_host_name(),
               placed.cpus.empty() ? " is not bound" : " is bound to CPUs " + cpu_list_text(placed.cpus));
    for (const std::string& entry : environment_entries(placed.environment)) line += ", with " + entry;
    report(line);
  }
}

[[noreturn]] void launch(const JobRequest& request) {
  open_standard_files();
  const Inheritance inheritance = Inheritance::of_this_process();
  forget_enclosing_job();
  for (const auto& [name, value] : request.parameters) setenv(name.c_str(), value.c_str(), 1);
  // From here on, this process's environment gains settings for hwloc and PMIx that ranks must not get.
  const Environment inherited = parse_environment(environ);
  // A bad setting is reported here once, and not by every rank.
  parameters();

  Topology topology = Topology::of_this_machine();
  JobPlan plan = place_ranks(request, topology);
  for (const AppRequest& app : request.apps) {
    plan.apps.push_back(app.command.empty() ? App() : prepare_app(request, app, inherited));
  }
  if (request.gpu_binding != GpuBinding::none) {
    const VisibleGpus gpus = find_visible_gpus(plan.apps.front().environment);
    bind_gpus(plan, request.gpu_binding, gpus, Topology::with_devices());
  }
  allow_files_for(plan.ranks.size(), inheritance.open_files);
  if (request.report_bindings) report_bindings(plan);

  fork_supervisor(inheritance);
  start_pmix_server(topology);
  supervise({request, plan, inherited, inheritance});
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == pmix::singleton_option) {
    launch({.action = JobRequest::Action::serve_singleton, .apps = {{.rank_count = 1}}});
  }
  const JobRequest request = parse_command_line(words);
  if (request.action == JobRequest::Action::run) launch(request);
  const std::string text = request.action == JobRequest::Action::help
                               ? help_text(program_invocation_short_name)
                               : concat(program_invocation_short_name, " (Skua MPI) ", skua_version(), '\n');
  return write_all(STDOUT_FILENO, text) ? 0 : 1;
}

}  // namespace
}  // namespace skua::launcher

int main(int count, char** arguments) {
  using namespace skua::launcher;
  try {
    return run({arguments + 1, arguments + count});
  } catch (const ProgramError& error) {
    report(error.message);
    return error.status;
  } catch (const std::exception& error) {
    report(error.what());
    return 1;
  }
}
