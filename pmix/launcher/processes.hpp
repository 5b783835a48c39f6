#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <vector>

#include "pmix/launcher/plan.hpp"

namespace skua::launcher {

// What mpirun was started with and then changes for its own use. Ranks get it as it was.
struct Inheritance {
  static Inheritance of_this_process();

  sigset_t blocked_signals{};
  sigset_t ignored_signals{};
  rlimit open_files{};
  // Those above standard error.
  std::vector<int> descriptors;
};

// Starts a process in a group of its own, which dies if this thread does. Throws a ProgramError.
pid_t start_process(const App& app, const Environment& environment, const CpuSet& cpus,
                    const std::array<int, 3>& standard_files, const Inheritance& inheritance);

// Raises this process's limit on open files. Throws if even that is too low for so many ranks.
void allow_files_for(std::size_t rank_count, rlimit limit);

// Makes this process the parent of any descendant that loses its own.
void adopt_orphans();

// Kills and collects the children of this process, then those that it adopts thereby, and so on. Children in
// `spared_session` are left alone.
void kill_descendants(pid_t spared_session = 0);

// Such as "signal 11 (Segmentation fault)".
std::string signal_text(int signal);

// The status that a shell gives for a death by this signal.
constexpr int status_for_signal(int signal) { return 128 + signal; }

}  // namespace skua::launcher
