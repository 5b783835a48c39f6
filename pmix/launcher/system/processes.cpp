#include "pmix/launcher/system/processes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"

namespace skua::launcher {
namespace {

std::vector<int> numbered_entries(const char* folder) {
  std::vector<int> numbers;
  if (DIR* listing = opendir(folder)) {
    while (const dirent* entry = readdir(listing)) {
      if (const std::optional number = parse_integer(entry->d_name))
        numbers.push_back(static_cast<int>(*number));
    }
    closedir(listing);
  }
  return numbers;
}

// All that a child needs between vfork and exec, where it shares its parent's memory and may not allocate.
struct Launch {
  const App& app;
  const std::array<int, 3>& standard_files;
  const Inheritance& inheritance;
  std::vector<char*> arguments;
  std::vector<char*> variables;
  std::vector<cpu_set_t> affinity;
  pid_t parent = getpid();
  const char* failed_step = nullptr;
  int error = 0;
};

void restore(const Inheritance& inheritance) {
  // PMIx does not mark its sockets close-on-exec.
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  for (const int descriptor : inheritance.descriptors) fcntl(descriptor, F_SETFD, 0);
  setrlimit(RLIMIT_NOFILE, &inheritance.open_files);
  for (int number = 1; number < NSIG; ++number) {
    std::signal(number, sigismember(&inheritance.ignored_signals, number) == 1 ? SIG_IGN : SIG_DFL);
  }
  sigprocmask(SIG_SETMASK, &inheritance.blocked_signals, nullptr);
}

// Returns only on failure, with the step that failed.
const char* become(const Launch& launch) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launch.parent || setpgid(0, 0) != 0) return "start";
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (dup2(launch.standard_files[number], number) < 0) return "connect";
  }
  if (!launch.app.folder.empty() && chdir(launch.app.folder.c_str()) != 0) return "enter the folder of";
  const std::size_t affinity_bytes = launch.affinity.size() * sizeof(cpu_set_t);
  if (affinity_bytes > 0 && sched_setaffinity(0, affinity_bytes, launch.affinity.data()) != 0) return "bind";
  restore(launch.inheritance);
  execvpe(launch.app.path.c_str(), launch.arguments.data(), launch.variables.data());
  return "run";
}

[[gnu::noinline]] pid_t fork_and_become(Launch& launch) {
  // A handler must not run in the child.
  const BlockedSignals blocked;
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn can neither bind nor set a parent-death signal.
  const pid_t child = vfork();
  if (child == 0) {
    launch.failed_step = become(launch);
    launch.error = errno;
    _exit(1);
  }
  if (child < 0) fail_system("cannot start another process");
  return child;
}

bool is_child(idtype_t kind, pid_t process) {
  siginfo_t state{};
  return waitid(kind, process, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

Inheritance Inheritance::of_this_process() {
  Inheritance inheritance;
  sigprocmask(SIG_SETMASK, nullptr, &inheritance.blocked_signals);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      sigaddset(&inheritance.ignored_signals, number);
    }
  }
  getrlimit(RLIMIT_NOFILE, &inheritance.open_files);
  for (const int descriptor : numbered_entries("/proc/self/fd")) {
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
      inheritance.descriptors.push_back(descriptor);
  }
  return inheritance;
}

pid_t start_process(const App& app, const Environment& environment, const CpuSet& cpus,
                    const std::array<int, 3>& standard_files, const Inheritance& inheritance) {
  const std::vector<std::string> variables = environment_entries(environment);
  Launch launch{app, standard_files, inheritance, c_strings(app.command), c_strings(variables)};
  if (!cpus.empty()) launch.affinity.resize(cpus.back() / CPU_SETSIZE + 1);
  for (const int cpu : cpus) CPU_SET(cpu % CPU_SETSIZE, &launch.affinity[cpu / CPU_SETSIZE]);

  const pid_t child = fork_and_become(launch);
  if (launch.failed_step == nullptr) return child;
  waitpid(child, nullptr, 0);
  // The program itself was there a moment ago.
  if (launch.error == ENOENT)
    throw ProgramError{concat("cannot find the interpreter of '", app.path, "'"), 127};
  throw ProgramError{
      concat("cannot ", launch.failed_step, " '", app.path, "': ", std::strerror(launch.error)), 126};
}

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("cannot open a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void set_nonblocking(const Descriptor& file) { fcntl(file.get(), F_SETFL, O_NONBLOCK); }

// Each rank takes two pipes and a socket. PMIx copes badly with running out of them.
void allow_files_for(std::size_t rank_count, rlimit limit) {
  constexpr std::size_t own_files = 32;
  const std::size_t needed = 3 * rank_count + own_files;
  if (needed > limit.rlim_max) {
    fail(ErrorClass::other, rank_count, " ranks need ", needed, " open files, but `ulimit -Hn` is ",
         limit.rlim_max);
  }
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<pid_t> children_except(const ProcessFilter& is_spared) {
  if (!is_child(P_ALL, 0)) return {};
  std::vector<pid_t> children = numbered_entries("/proc");
  std::erase_if(children, [&](pid_t process) {
    return !is_child(P_PID, process) || (is_spared && is_spared(process));
  });
  return children;
}

void kill_descendants(const ProcessFilter& is_spared) {
  for (;;) {
    std::vector<pid_t> killed = children_except(is_spared);
    std::erase_if(killed, [](pid_t process) { return kill(process, SIGKILL) != 0; });
    if (killed.empty()) return;
    for (const pid_t process : killed) waitpid(process, nullptr, 0);
  }
}

std::string signal_text(int signal) { return concat("signal ", signal, " (", strsignal(signal), ')'); }

}  // namespace skua::launcher
