#include "pmix/launcher/placement/layout.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::launcher {
namespace {

const std::vector<Host>& hosts_of(const JobRequest& request, const AppRequest& app) {
  static const std::vector<Host> this_machine = {{"localhost"}};
  for (const auto* hosts :
       {&app.hosts, &request.defaults.hosts, &request.apps[0].hosts, &request.allocation}) {
    if (!hosts->empty()) return *hosts;
  }
  return this_machine;
}

// Each host once, with the slots of all its mentions.
std::vector<Host> merged(const std::vector<Host>& mentions) {
  std::vector<Host> hosts;
  std::map<std::string, std::size_t> places;
  for (const Host& mention : mentions) {
    const auto [entry, is_new] = places.emplace(host_identity(mention.name), hosts.size());
    if (is_new) hosts.push_back(mention);
    int& slots = hosts[entry->second].slots;
    if (!is_new) slots = std::min(slots + mention.slots, most_ranks + 1);
  }
  return hosts;
}

std::int64_t slot_count(const std::vector<Host>& hosts) {
  std::int64_t count = 0;
  for (const Host& host : hosts) count += host.slots;
  return count;
}

// Hands out the slots of some hosts, again and again.
class Dealer {
 public:
  Dealer(std::vector<Host> hosts, bool in_turn) : hosts_(std::move(hosts)), in_turn_(in_turn) {}

  const std::vector<Host>& hosts() const { return hosts_; }

  const Host& next() {
    if (unused_ == 0) {
      unused_ = slot_count(hosts_);
      used_.assign(hosts_.size(), 0);
      position_ = 0;
    }
    while (used_[position_] == hosts_[position_].slots) step();
    const Host& host = hosts_[position_];
    ++used_[position_];
    --unused_;
    if (in_turn_) step();
    return host;
  }

 private:
  void step() { position_ = (position_ + 1) % hosts_.size(); }

  std::vector<Host> hosts_;
  bool in_turn_;
  std::vector<int> used_;
  std::int64_t unused_ = 0;
  std::size_t position_ = 0;
};

class LayoutBuilder {
 public:
  void add_rank(const Host& host) {
    if (!by_name_.contains(host.name)) by_name_[host.name] = number_of(host);
    layout.host_of_rank.push_back(by_name_[host.name]);
  }

  Layout layout;

 private:
  int number_of(const Host& host) {
    const auto [entry, is_new] = by_identity_.emplace(host_identity(host.name), layout.hosts.size());
    if (is_new) {
      layout.hosts.push_back(host);
      layout.host_names.push_back(entry->first.empty() ? this_host_name() : host.name);
    }
    return entry->second;
  }

  std::map<std::string, int> by_name_;
  std::map<std::string, int> by_identity_;
};

// A host that the job lists is reached as that list says.
Host pinned_host(const Pin& pin, const std::vector<Host>& listed) {
  if (pin.host.starts_with('+'))
    return listed[parse_integer(pin.place + ": the number after +n", pin.host.substr(2), 0,
                                std::ssize(listed) - 1)];
  const auto found = std::ranges::find(listed, pin.host, &Host::name);
  return found != listed.end() ? *found : Host{pin.host};
}

void add_app(Layout& layout, const JobRequest& request, const AppRequest& app, std::int64_t slots) {
  std::int64_t count = app.rank_count;
  if (count == 0) count = request.apps.size() > 1 && app.hosts.empty() ? 1 : slots;
  if (layout.size() + count > most_ranks) fail(ErrorClass::arg, "a job has at most ", most_ranks, " ranks");
  layout.app_ends.push_back(layout.size() + static_cast<int>(count));
}

Layout follow_rankfile(const JobRequest& request) {
  LayoutBuilder builder;
  Layout& layout = builder.layout;
  layout.pins = read_rankfile(request.rankfile);
  const std::vector<Host> listed = merged(hosts_of(request, request.apps[0]));
  for (const AppRequest& app : request.apps) {
    add_app(layout, request, app, std::ssize(layout.pins));
    if (layout.app_ends.back() > std::ssize(layout.pins))
      fail(ErrorClass::arg, request.rankfile, " does not place rank ", layout.pins.size());
    while (layout.size() < layout.app_ends.back())
      builder.add_rank(pinned_host(layout.pins[layout.size()], listed));
  }
  layout.universe_size = static_cast<int>(layout.pins.size());
  return layout;
}

// Programs with the same hosts take their slots one after the other.
Layout deal_slots(const JobRequest& request, const Capacity& capacity) {
  LayoutBuilder builder;
  Layout& layout = builder.layout;
  std::list<Dealer> dealers;
  for (const AppRequest& app : request.apps) {
    const std::vector<Host> hosts = slots_for(request, app, capacity);
    auto dealer = std::ranges::find(dealers, hosts, &Dealer::hosts);
    if (dealer == dealers.end()) dealer = dealers.emplace(dealer, hosts, request.placement.round_hosts);
    add_app(layout, request, app, slot_count(hosts));
    while (layout.size() < layout.app_ends.back()) builder.add_rank(dealer->next());
  }
  layout.universe_size =
      static_cast<int>(std::min<std::int64_t>(slot_count(dealers.front().hosts()), most_ranks));
  return layout;
}

}  // namespace

int Layout::app_of(int rank) const {
  return static_cast<int>(std::ranges::upper_bound(app_ends, rank) - app_ends.begin());
}

std::string Layout::rank_text(int rank) const {
  if (host_names.size() == 1 && host_names[0] == this_host_name()) return concat("rank ", rank);
  return concat("rank ", rank, " on ", host_names.at(host_of_rank.at(rank)));
}

std::vector<Host> hosts_to_survey(const JobRequest& request) {
  std::vector<Host> hosts;
  if (!request.rankfile.empty()) return hosts;
  for (const AppRequest& app : request.apps) {
    slots_for(request, app, [&](const Host& host) {
      hosts.push_back(host);
      return 1;
    });
  }
  return hosts;
}

std::vector<Host> slots_for(const JobRequest& request, const AppRequest& app, const Capacity& capacity) {
  std::vector<Host> hosts = hosts_of(request, app);
  if (request.ranks_per_node > 0 || request.placement.ranks_per_object > 0) {
    hosts = merged(hosts);
    for (Host& host : hosts) host.slots = request.ranks_per_node;
  }
  for (Host& host : hosts) {
    if (host.slots == 0) host.slots = capacity(host);
  }
  return request.placement.round_hosts ? merged(hosts) : hosts;
}

Layout lay_out(const JobRequest& request, const Capacity& capacity) {
  Layout layout = request.rankfile.empty() ? deal_slots(request, capacity) : follow_rankfile(request);
  if (request.input_rank >= layout.size()) {
    fail(ErrorClass::arg, "--stdin names rank ", request.input_rank, ", but the ranks are 0 to ",
         layout.size() - 1);
  }
  layout.universe_size =
      std::max(request.universe_size > 0 ? request.universe_size : layout.universe_size, layout.size());
  return layout;
}

}  // namespace skua::launcher
