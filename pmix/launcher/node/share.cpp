#include "pmix/launcher/node/share.hpp"

#include <fcntl.h>

#include <algorithm>

#include "pmix/client/library.hpp"

namespace skua::launcher {

Share::Share(PrepareJob order, int node)
    : order(std::move(order)),
      host_(static_cast<int>(std::ranges::find(this->order.nodes, node) - this->order.nodes.begin())) {}

std::optional<int> Share::node_of(int rank) const {
  if (rank < 0 || rank >= order.layout.size()) return std::nullopt;
  return order.nodes.at(order.layout.host_of_rank[rank]);
}

void Share::prepare(const Topology& topology, const Environment& inherited) {
  plan = plan_share(order.request, order.layout, host_, topology, inherited);
  served.emplace(order, host_);
  statuses.emplace(std::string(pmix::public_name(order.name)), plan.ranks.size());
}

void Share::start(const std::function<Descriptor()>& open_input, OutputCollector& output,
                  const Inheritance& inheritance) {
  const int local_size = static_cast<int>(plan.ranks.size());
  for (int local_rank = 0; const RankPlan& placed : plan.ranks) {
    const int rank = placed.rank;
    const App& app = plan.apps[placed.app_number];
    Environment environment = app.environment;
    override_with(environment, placed.environment);
    environment[pmix::rank_status_variable] = statuses->address_of(local_rank);
    override_with(environment, rank_variables(rank, order.layout.size(), local_rank++, local_size));
    override_with(environment, served->contact_variables(rank));
    const Descriptor input =
        rank == order.request.input_rank ? open_input() : Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
    const Descriptor printed = output.open_stream(order.job, rank, STDOUT_FILENO);
    const Descriptor errors = output.open_stream(order.job, rank, STDERR_FILENO);
    const std::array files = {input.get(), printed.get(), errors.get()};
    running_[start_process(app, environment, placed.cpus, files, inheritance)] = rank;
  }
}

std::optional<int> Share::collect(pid_t child) {
  const auto entry = running_.extract(child);
  if (!entry) return std::nullopt;
  exited_.insert(entry.mapped());
  return entry.mapped();
}

const pmix::RankStatus* Share::status_of(int rank) const {
  return statuses->at(std::ranges::find(plan.ranks, rank, &RankPlan::rank) - plan.ranks.begin());
}

std::string Share::crash_of(int rank) const {
  const pmix::RankStatus* status = status_of(rank);
  return status != nullptr ? std::string(status->crash_report()) : "";
}

void Share::signal_ranks(int signal) const {
  for (const auto& [process, rank] : running_) {
    // The signal is for all of the rank's group, if the rank has stayed in it.
    if (kill(-process, signal) != 0) kill(process, signal);
  }
}

}  // namespace skua::launcher
