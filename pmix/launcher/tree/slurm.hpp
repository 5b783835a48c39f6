#pragma once

#include "pmix/launcher/tree/agents.hpp"

namespace skua::launcher {

// Has mpirun be a daemon that srun has started. It reads the job's secret from its standard input, and writes
// a greeting with its node's name, address and port.
inline constexpr std::string_view slurm_daemon_option = "--slurm-daemon";

// One srun that starts a daemon on each of some nodes.
class SlurmStep {
 public:
  // One of the two is called: `ready` with where each daemon listens, or `failed`.
  SlurmStep(EventLoop& loop, Agents& agents, const Settings& settings, std::vector<Contact> nodes,
            std::function<void(const std::vector<Contact>&)> ready, std::function<void(NodesLost)> failed);

 private:
  void read_some();
  void take_greetings();
  void give_up(const std::string& cause);

  std::vector<Contact> nodes_;
  // Indices into nodes_, by name.
  std::map<std::string, std::size_t> awaited_;
  std::function<void(const std::vector<Contact>&)> ready_;
  std::function<void(NodesLost)> failed_;
  Agent& agent_;
  Descriptor channel_;
  std::string unread_;
  Event readable_;
  Event deadline_;
};

}  // namespace skua::launcher
