#pragma once

#include <set>

#include "pmix/client/rank_status.hpp"
#include "pmix/launcher/node/collector.hpp"
#include "pmix/launcher/node/plan.hpp"
#include "pmix/launcher/node/server.hpp"
#include "pmix/launcher/system/processes.hpp"

namespace skua::launcher {

// One host's share of a job. A host without ranks has one too, since fences pass through it.
class Share {
 public:
  Share(PrepareJob order, int node);

  bool has_ranks_here() const { return host_ < std::ssize(order.nodes); }
  // Nothing if there is no such rank.
  std::optional<int> node_of(int rank) const;
  std::size_t running_ranks() const { return running_.size(); }
  bool has_exited(int rank) const { return exited_.contains(rank); }

  // Throws if anything is amiss that can be seen before a rank starts.
  void prepare(const Topology& topology, const Environment& inherited);
  // Throws if a rank cannot be started. Those before it run.
  void start(const std::function<Descriptor()>& open_input, OutputCollector& output,
             const Inheritance& inheritance);
  // The rank that a collected child was, if it was one of this job's.
  std::optional<int> collect(pid_t child);
  void signal_ranks(int signal) const;
  // Null if the system has refused the memory.
  const pmix::RankStatus* status_of(int rank) const;
  // Empty unless the rank has left a stack trace.
  std::string crash_of(int rank) const;

  const PrepareJob order;
  // These once it is prepared.
  JobPlan plan;
  std::optional<ServedJob> served;
  // In the order of the plan's ranks.
  std::optional<pmix::StatusFile> statuses;

 private:
  // Among the layout's.
  int host_;
  std::map<pid_t, int> running_;
  std::set<int> exited_;
};

// By job.
using Shares = std::map<int, Share>;

}  // namespace skua::launcher
