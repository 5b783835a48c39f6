#include <algorithm>

#include "mpi/coll/collectives.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/p2p.hpp"

namespace skua::comm {
namespace {

// What a group's leader tells the other group, ahead of its members' cards.
struct Proposal {
  std::uint64_t seed;
  std::size_t members;
};

void check_disjoint(const Group& local, const Group& remote) {
  for (int rank = 0; rank < remote.size(); ++rank) {
    if (!local.contains(remote.process(rank))) continue;
    fail(ErrorClass::comm, "rank ", rank, " of the remote group is in the local group too");
  }
}

void check_leader(const char* which, int leader, const Group& group) {
  if (leader >= 0 && leader < group.size()) return;
  fail(ErrorClass::rank, which, " is ", leader, ", but its group has ranks 0 to ", group.size() - 1);
}

// The same on both sides.
std::uint64_t mix_unordered(std::uint64_t one, std::uint64_t other) {
  return mix(std::min(one, other), std::max(one, other));
}

}  // namespace

// Cards are sent rather than ranks, because the groups may come from different jobs.
Ref<Communicator> create_intercomm(Communicator& local, int local_leader, Communicator* bridge,
                                   int remote_leader, int tag) {
  if (local.is_inter()) fail(ErrorClass::comm, "local_comm must be an intracommunicator");
  check_leader("local_leader", local_leader, local.group());
  const auto trade = [&](const Buffer& ours, const Buffer& theirs) {
    Status status;
    if (local.rank() == local_leader) {
      p2p::sendrecv(ours, remote_leader, tag, theirs, remote_leader, tag, *bridge, status);
    }
    coll::bcast(coll::Form::blocking, theirs, local_leader, local);
  };

  Communicator::Plan plan = local.plan_child(local.group());
  std::vector<transport::Card> our_cards;
  for (const ProcessId member : local.group().members())
    our_cards.push_back(transport::process(member).card());
  const Proposal ours{mix(plan.seed, fingerprint(local.group())), our_cards.size()};
  Proposal theirs{};
  trade(Buffer::of_bytes(&ours, sizeof ours), Buffer::of_bytes(&theirs, sizeof theirs));
  std::vector<transport::Card> their_cards(theirs.members);
  trade(Buffer::of_bytes(our_cards.data(), ours.members * sizeof(transport::Card)),
        Buffer::of_bytes(their_cards.data(), theirs.members * sizeof(transport::Card)));

  std::vector<ProcessId> members(their_cards.size());
  std::transform(their_cards.begin(), their_cards.end(), members.begin(), transport::meet);
  plan.remote_group = Group::of(std::move(members), local.group().session());
  check_disjoint(local.group(), *plan.remote_group);
  plan.seed = mix_unordered(ours.seed, theirs.seed);
  plan.lane = static_cast<int>(plan.seed % INT32_MAX);
  return make_child(local, plan);
}

Ref<Communicator> create_intercomm_from_groups(Group& local, int local_leader, Group& remote,
                                               int remote_leader, std::string_view tag, const Info& hints,
                                               Errhandler& errhandler) {
  if (local.size() == 0 || remote.size() == 0) return nullptr;
  check_leader("local_leader", local_leader, local);
  check_leader("remote_leader", remote_leader, remote);
  if (!local.contains(runtime::self())) fail(ErrorClass::group, "the calling process is not in local_group");
  check_disjoint(local, remote);
  const std::uint64_t occasion = mix(mix_unordered(fingerprint(local), fingerprint(remote)), tag);
  Ref<Communicator> comm = make_ref<Communicator>(plan_for(occasion, local, &remote));
  comm->errhandler = errhandler;
  comm->set_info(hints);
  return comm;
}

Ref<Communicator> merge(Communicator& inter, bool high) {
  if (!inter.is_inter()) fail(ErrorClass::comm, "the communicator must be an intercommunicator");
  const std::uint8_t ours = high ? 1 : 0;
  std::uint8_t theirs = 0;
  coll::allreduce(coll::Form::blocking, Buffer::of_bytes(&ours, 1), Buffer::of_bytes(&theirs, 1),
                  Op::predefined(Operator::bor), inter);
  const Group& local = inter.group();
  const Group& remote = inter.remote_group();
  const bool local_first = std::pair(ours, fingerprint(local)) < std::pair(theirs, fingerprint(remote));
  return make_child(inter, inter.plan_child(local_first ? local.unite(remote) : remote.unite(local)));
}

}  // namespace skua::comm
