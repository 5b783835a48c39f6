#include "pmix/client/own_launcher.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>

#include "mpi/base/descriptor.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "pmix/client/job.hpp"
#include "pmix/client/library.hpp"

namespace skua::pmix {
namespace {

struct OwnLauncher {
  // mpirun's standard input. Each side learns from it that the other has ended.
  Descriptor lifeline;
  pid_t starter = getpid();
  pid_t process = 0;
  std::vector<std::string> contact;
};

OwnLauncher* launcher = nullptr;

// In a session of its own, so that a Ctrl-C is for the program to handle.
pid_t start_mpirun(int input) {
  const std::vector<std::string> command = {install_prefix() + "/bin/mpirun", std::string(singleton_option)};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  const sigset_t no_signals{};
  posix_spawnattr_setsigmask(&settings, &no_signals);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  pid_t process = 0;
  const int error =
      posix_spawn(&process, command[0].c_str(), &files, &settings, c_strings(command).data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) fail_system("cannot start " + command[0]);
  return process;
}

std::vector<std::string> read_contact(int lifeline) {
  std::string text;
  for (std::array<char, 4096> block; !text.ends_with("\n\n");) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(lifeline, block.data(), block.size()));
    if (count <= 0) fail(ErrorClass::other, "mpirun has failed to start; see its message");
    text.append(block.data(), count);
  }
  return split(text, "\n");
}

// As mpirun does, the program ends once all that it has spawned has. But if it has not finalized, those
// processes may be waiting for it, and only its end ends them.
void outlast_spawned_jobs() {
  if (getpid() != launcher->starter || has_launcher()) return;
  std::fflush(nullptr);
  shutdown(launcher->lifeline.get(), SHUT_WR);
  TEMP_FAILURE_RETRY(waitpid(launcher->process, nullptr, 0));
}

}  // namespace

const std::vector<std::string>& contact_own_launcher() {
  if (launcher != nullptr) return launcher->contact;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_system("cannot start mpirun");
  OwnLauncher started{Descriptor(ends[0])};
  started.process = start_mpirun(Descriptor(ends[1]).get());
  started.contact = read_contact(ends[0]);
  launcher = new OwnLauncher(std::move(started));
  std::atexit(outlast_spawned_jobs);
  return launcher->contact;
}

void dismiss_own_launcher() {
  constexpr int patience_in_milliseconds = 300;
  if (launcher == nullptr) return;
  shutdown(launcher->lifeline.get(), SHUT_WR);
  pollfd ended{launcher->lifeline.get(), POLLIN};
  poll(&ended, 1, patience_in_milliseconds);
}

}  // namespace skua::pmix
