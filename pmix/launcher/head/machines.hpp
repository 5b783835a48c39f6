#pragma once

#include <set>

#include "pmix/launcher/tree/slurm.hpp"
#include "pmix/launcher/tree/tree.hpp"

namespace skua::launcher {

// The head's table of hosts. A host gets a daemon, and a node's number, when a job first needs it.
class Machines {
 public:
  Machines(EventLoop& loop, Tree& tree, Agents& agents, const Settings& settings,
           const std::vector<Host>& allocation);

  // Gives the hosts' nodes, which are ready or lost once is_settled().
  std::vector<int> reach(const std::vector<Host>& hosts);
  bool is_settled() const { return starting_.empty(); }

  void ready(int node, int capacity);
  // A later job may try these hosts again.
  void lost(const NodesLost& loss);

  // How many ranks fill a host, or 1 if it has not told.
  int capacity(const Host& host) const;
  // Nothing if the host has no daemon.
  std::optional<int> node_of(const Host& host) const;
  const Host& host(int node) const { return machines_.at(node).host; }

 private:
  struct Machine {
    Host host;
    int capacity = 1;
  };

  std::vector<Contact> add(const std::vector<Host>& hosts, bool by_slurm);
  void start_step(const std::vector<Contact>& nodes);

  EventLoop& loop_;
  Tree& tree_;
  Agents& agents_;
  const Settings& settings_;
  // The identities of the hosts that srun reaches.
  std::set<std::string> allocated_;
  // By node.
  std::vector<Machine> machines_ = {{{"localhost"}}};
  // By identity.
  std::map<std::string, int> nodes_ = {{"", root_node}};
  std::set<int> starting_ = {root_node};
  std::list<SlurmStep> steps_;
};

}  // namespace skua::launcher
