// The groups first trade their members' identities. That is enough if all belong to one job, where the
// launcher knows the rest. Otherwise they trade cards too, having opened a network if they turn out to need
// one.

#include "mpi/comm/link.hpp"

#include <algorithm>

#include "mpi/base/bundle.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/comm/texts.hpp"
#include "mpi/p2p/engine.hpp"
#include "transport/network/choice.hpp"
#include "transport/shm/handover.hpp"

namespace skua::comm {
namespace {

using transport::Identity;
namespace network = transport::network;

struct Roll {
  std::uint64_t seed;
  std::vector<Identity> members;

  std::string to_bytes() const {
    std::string bytes = bytes_of(seed);
    for (const Identity& member : members) bytes += bytes_of(member);
    return bytes;
  }

  static Roll from_bytes(std::string_view bytes) {
    Roll roll{take<std::uint64_t>(bytes), {take<Identity>(bytes)}};
    while (!bytes.empty()) roll.members.push_back(take<Identity>(bytes));
    return roll;
  }
};

Roll call_roll(Communicator& local) {
  Roll roll{mix(local.plan_child(local.group()).seed, fingerprint(local.group()))};
  for (const ProcessId member : local.group().members())
    roll.members.push_back(transport::identity_of(member));
  return roll;
}

bool all_agree(const Roll& ours, const Roll& theirs, std::uint64_t Identity::* field) {
  const auto agrees = [&](const Identity& member) { return member.*field == ours.members[0].*field; };
  return std::ranges::all_of(ours.members, agrees) && std::ranges::all_of(theirs.members, agrees);
}

// A failure is kept for later, because the others wait for this process's card.
std::optional<Error> try_to_open_network() try {
  network::open_late(transport::this_process().card().network_lanes);
  p2p::Engine::attach_network();
  Backoff::adapt_to_node();
  return {};
} catch (const Error& error) {
  return error;
}

Ref<Group> meet_guests(Communicator& local, const Trade& trade, bool needs_network) {
  // The other job may be in another container.
  transport::shm::handover::start();
  const std::optional<Error> failure = needs_network ? try_to_open_network() : std::nullopt;
  const std::vector<std::string> ours =
      gather_texts(bytes_of(transport::this_process().card()) + network::own_address(), local);
  const std::vector<std::string> theirs = unbundle(trade(bundle(ours)));
  if (failure) throw Error(*failure);
  for (const auto* cards : {&ours, &theirs}) {
    for (std::string_view address : *cards) {
      const int rank = take<transport::Card>(address).rank;
      if (needs_network) network::address_on_lane(address, 0, concat("rank ", rank, " of one of the jobs"));
    }
  }

  // The lock keeps the ids from being forgotten before the group holds them.
  const Guard guard(Lane::at(0).mutex);
  std::vector<ProcessId> members;
  for (std::string_view address : theirs) {
    const auto card = take<transport::Card>(address);
    members.push_back(transport::meet(card, address));
  }
  return Group::of(std::move(members), local.group().session());
}

Ref<Group> group_within_job(const Roll& roll, HandleIndex session) {
  std::vector<ProcessId> members;
  members.reserve(roll.members.size());
  for (const Identity& member : roll.members) members.push_back(transport::find_by_name(member.name).value());
  return Group::of(std::move(members), session);
}

}  // namespace

Ref<Communicator> link(Communicator& local, const Trade& trade) {
  const Roll ours = call_roll(local);
  const Roll theirs = Roll::from_bytes(trade(ours.to_bytes()));
  const Ref<Group> remote = all_agree(ours, theirs, &Identity::job)
                                ? group_within_job(theirs, local.group().session())
                                : meet_guests(local, trade, !all_agree(ours, theirs, &Identity::node));
  check_disjoint(local.group(), *remote);
  return make_child(local, plan_from(mix_unordered(ours.seed, theirs.seed), local.group(), remote.get()));
}

void check_disjoint(const Group& local, const Group& remote) {
  for (int rank = 0; rank < remote.size(); ++rank) {
    if (!local.contains(remote.process(rank))) continue;
    fail(ErrorClass::comm, "rank ", rank, " of the remote group is in the local group too");
  }
}

}  // namespace skua::comm
