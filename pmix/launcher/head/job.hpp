#pragma once

#include "pmix/launcher/head/machines.hpp"
#include "pmix/launcher/head/roster.hpp"

namespace skua::launcher {

// The head's record of one MPI_COMM_WORLD, from its request to its end.
class Job {
 public:
  // No rank starts before all hosts have prepared.
  enum class Stage { finding_hosts, preparing, starting, running };

  Job(int number, JobRequest request, EventLoop& loop, Tree& tree);

  // Lays the job out and has its hosts prepare, as far as they are ready. Throws if it cannot be.
  void find_hosts(Machines& machines);
  // Counts a host's reply, and goes to the next stage with the last. True then.
  bool count(const StepDone& done);
  bool uses_any(const NodesLost& loss) const;
  bool is_over() const { return stage == Stage::running && running_ranks == 0; }
  const std::string& program() const { return request.apps.at(0).command.at(0); }

  bool is_ending() const { return ending_ != Ending::no; }

  void signal_ranks(int signal) const;
  // Gives the ranks a moment, and then ends them with SIGTERM.
  void end_soon();
  // Sends `signal` now and SIGKILL later.
  void end(int signal);

  const int number;
  const JobRequest request;
  Stage stage = Stage::finding_hosts;
  // Its PMIx namespace, once it is being prepared.
  std::string name;
  Layout layout;
  // Those that it waits for, and in the end those of the layout's hosts.
  std::vector<int> nodes;
  std::optional<Roster> roster;
  int running_ranks = 0;
  std::map<int, std::string> bindings;
  bool has_failed = false;
  // For a spawned job: who waits for it to start, and as in Spawn.
  std::optional<Sender> parent;
  std::string report_key;
  // Its parents are part of its universe.
  int outer_ranks = 0;

 private:
  enum class Ending { no, soon, signalled };

  Tree& tree_;
  std::size_t awaited_hosts_ = 0;
  Ending ending_ = Ending::no;
  Event deadline_;
};

// What holds for all of `first`'s programs holds for spawned ones too. They get `anywhere` unless they name
// hosts. Throws if they cannot be a job.
JobRequest spawned_request(const JobRequest& first, const std::vector<AppRequest>& apps,
                           const std::vector<Host>& anywhere);

}  // namespace skua::launcher
