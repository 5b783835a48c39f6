#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <functional>
#include <vector>

#include "mpi/base/descriptor.hpp"
#include "pmix/launcher/failure.hpp"
#include "pmix/launcher/placement/topology.hpp"
#include "pmix/launcher/system/program.hpp"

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

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

// Both ends are closed on exec.
Pipe open_pipe();

void set_nonblocking(const Descriptor& file);

// Raises this process's limit on open files. Throws if even that is too low for so many ranks.
void allow_files_for(std::size_t rank_count, rlimit limit);

// Makes this process the parent of any descendant that loses its own.
void adopt_orphans();

using ProcessFilter = std::function<bool(pid_t)>;

std::vector<pid_t> children_except(const ProcessFilter& is_spared);

// Kills and collects those children, then the ones that this process adopts thereby, and so on.
void kill_descendants(const ProcessFilter& is_spared = nullptr);

// Such as "signal 11 (Segmentation fault)".
std::string signal_text(int signal);

// The status that a shell gives for a death by this signal.
constexpr int status_for_signal(int signal) { return 128 + signal; }

}  // namespace skua::launcher
