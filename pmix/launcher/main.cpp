#include <fcntl.h>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "pmix/client/library.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/daemon.hpp"
#include "pmix/launcher/options.hpp"
#include "pmix/launcher/placement/allocation.hpp"
#include "pmix/launcher/supervisor.hpp"
#include "pmix/launcher/system/output.hpp"
#include "pmix/launcher/tree/slurm.hpp"

namespace skua::launcher {
namespace {

// A closed one would be taken by the next file that is opened, and receive the ranks' output.
void open_standard_files() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

[[noreturn]] void launch(JobRequest request) {
  open_standard_files();
  const Inheritance inheritance = Inheritance::of_this_process();
  forget_enclosing_job();
  for (const auto& [name, value] : request.parameters) setenv(name.c_str(), value.c_str(), 1);
  // From here on, this process's environment gains settings for hwloc and PMIx that ranks must not get.
  const Environment inherited = parse_environment(environ);
  request.allocation = slurm_allocation(inherited);
  // A bad parameter is reported here once, and not by every rank.
  const Setup setup = setup_for(request, inherited);
  supervise_job(request, {setup, inherited, inherited, inheritance});
}

// likwid-mpirun passes --bind-to none, which its pinning needs, only if the last version here is 2 or more.
std::string version_text() {
  return concat(program_invocation_short_name, " (Skua MPI) ", skua_version(),
                "\nTakes the options of Open MPI 5.0.0.\n");
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == pmix::singleton_option) {
    launch({.action = JobRequest::Action::serve_singleton,
            .apps = {{.rank_count = 1, .hosts = {{"localhost"}}}}});
  }
  if (words.size() == 1 && words[0] == daemon_option) serve_on_standard_files();
  if (words.size() == 1 && words[0] == slurm_daemon_option) serve_in_slurm_step();
  const JobRequest request = parse_command_line(words);
  if (request.action == JobRequest::Action::run) launch(request);
  const std::string text =
      request.action == JobRequest::Action::help ? help_text(program_invocation_short_name) : version_text();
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
