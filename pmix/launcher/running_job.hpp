#pragma once

#include <map>

#include "pmix/launcher/output.hpp"
#include "pmix/launcher/processes.hpp"
#include "pmix/launcher/roster.hpp"
#include "pmix/launcher/server.hpp"

namespace skua::launcher {

// The processes of one MPI_COMM_WORLD, from their start to their end.
class RunningJob {
 public:
  RunningJob(int number, JobPlan plan, EventLoop& loop);

  // Throws if a rank cannot be started. Those before it run. `input_rank` gets mpirun's standard input.
  void start(int input_rank, OutputForwarder& output, const Inheritance& inheritance);

  // The rank that a collected child was, if it was one of this job's.
  std::optional<int> collect(pid_t child);
  std::size_t running_ranks() const { return running_.size(); }
  const std::string& program() const { return plan_.apps[plan_.ranks[0].app_number].command[0]; }

  void signal_ranks(int signal) const;
  // Gives the ranks a moment, and then ends them with SIGTERM.
  void end_soon();
  // Sends `signal` now and SIGKILL later.
  void end(int signal);
  bool is_ending() const { return phase_ != Phase::running; }

  Roster roster;
  const ServedJob served;
  // As in SpawnRequest.
  std::string report_key;
  bool has_failed = false;

 private:
  enum class Phase { running, failing, signalled };

  int number_;
  JobPlan plan_;
  Phase phase_ = Phase::running;
  std::map<pid_t, int> running_;
  Event deadline_;
};

}  // namespace skua::launcher
