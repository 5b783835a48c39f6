#include "pmix/launcher/head/machines.hpp"

#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::launcher {

Machines::Machines(EventLoop& loop, Tree& tree, Agents& agents, const Settings& settings,
                   const std::vector<Host>& allocation)
    : loop_(loop), tree_(tree), agents_(agents), settings_(settings) {
  const std::string_view srun = trim(*parameters().launcher_srun);
  if (srun.empty() || srun == "none") return;
  for (const Host& host : allocation) allocated_.insert(host_identity(host.name));
}

std::vector<int> Machines::reach(const std::vector<Host>& hosts) {
  if (const std::vector<Contact> by_slurm = add(hosts, true); !by_slurm.empty()) start_step(by_slurm);
  tree_.grow(add(hosts, false));
  std::vector<int> nodes;
  nodes.reserve(hosts.size());
  for (const Host& host : hosts) nodes.push_back(nodes_.at(host_identity(host.name)));
  return nodes;
}

std::vector<Contact> Machines::add(const std::vector<Host>& hosts, bool by_slurm) {
  std::vector<Contact> contacts;
  for (const Host& host : hosts) {
    const std::string identity = host_identity(host.name);
    const int node = static_cast<int>(machines_.size());
    if (allocated_.contains(identity) != by_slurm || !nodes_.emplace(identity, node).second) continue;
    machines_.push_back({host});
    starting_.insert(node);
    contacts.push_back({node, host.name, host.user, host.port});
  }
  return contacts;
}

void Machines::start_step(const std::vector<Contact>& nodes) {
  const auto lose = [this](const NodesLost& loss) { tree_.send(root_node, loss); };
  const auto failure = attempt([&] {
    steps_.emplace_back(
        loop_, agents_, settings_, nodes, [this](const auto& listening) { tree_.grow(listening); }, lose);
  });
  if (failure)
    lose({nodes.front().node, nodes.back().node,
          "cannot start daemons in Slurm's allocation: " + failure->message});
}

void Machines::ready(int node, int capacity) {
  machines_.at(node).capacity = std::max(capacity, 1);
  starting_.erase(node);
}

void Machines::lost(const NodesLost& loss) {
  std::erase_if(starting_, [&](int node) { return loss.includes(node); });
  std::erase_if(nodes_, [&](const auto& entry) { return loss.includes(entry.second); });
}

std::optional<int> Machines::node_of(const Host& host) const {
  const auto entry = nodes_.find(host_identity(host.name));
  return entry != nodes_.end() ? std::optional(entry->second) : std::nullopt;
}

int Machines::capacity(const Host& host) const {
  const std::optional<int> node = node_of(host);
  return node ? machines_[*node].capacity : 1;
}

}  // namespace skua::launcher
