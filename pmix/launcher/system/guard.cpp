#include "pmix/launcher/system/guard.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mpi/base/error.hpp"
#include "pmix/launcher/system/output.hpp"

namespace skua::launcher {
namespace {

sigset_t watched_signals(const Inheritance& inheritance) {
  sigset_t watched{};
  sigaddset(&watched, SIGCHLD);
  for (const int signal : ending_signals) sigaddset(&watched, signal);
  for (const int signal : passing_signals) sigaddset(&watched, signal);
  // As under nohup.
  if (sigismember(&inheritance.ignored_signals, SIGHUP) == 1) sigdelset(&watched, SIGHUP);
  return watched;
}

[[noreturn]] void guard(pid_t supervisor, const sigset_t& watched) {
  sigprocmask(SIG_SETMASK, &watched, nullptr);
  int wait_status = 0;
  while (waitpid(supervisor, &wait_status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&watched, nullptr);
    if (signal > 0 && signal != SIGCHLD) kill(supervisor, signal);
    if (signal == SIGTSTP) raise(SIGSTOP);
  }
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  // Children in this session are those of a shell that became mpirun with exec.
  kill_descendants([](pid_t child) { return getsid(child) == getsid(0); });
  report("the job's supervisor was killed by " + signal_text(WTERMSIG(wait_status)));
  _exit(status_for_signal(WTERMSIG(wait_status)));
}

}  // namespace

void fork_supervisor(const Inheritance& inheritance) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  adopt_orphans();
  const pid_t parent = getpid();
  const pid_t supervisor = fork();
  if (supervisor < 0) fail_system("cannot start another process");
  if (supervisor > 0) guard(supervisor, watched_signals(inheritance));

  // With its own session and name, it outlives a kill of mpirun's process group or of all called mpirun.
  setsid();
  prctl(PR_SET_NAME, "skua-supervisor");
  prctl(PR_SET_PDEATHSIG, orphaned_signal);
  if (getppid() != parent) _exit(1);
  adopt_orphans();
}

}  // namespace skua::launcher
