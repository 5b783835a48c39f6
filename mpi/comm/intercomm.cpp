#include <algorithm>
#include <cstring>

#include "mpi/coll/collectives.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/comm/roll.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/p2p.hpp"

namespace skua::comm {
namespace {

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

std::uint64_t seed_of(const Roll& roll) {
  std::uint64_t seed = 0;
  std::memcpy(&seed, roll.data(), sizeof seed);
  return seed;
}

// The lock keeps the ids from being forgotten before the group holds them.
Ref<Group> group_of(const std::vector<transport::Card>& cards, HandleIndex session) {
  const Guard guard(Lane::at(0).mutex);
  std::vector<ProcessId> members(cards.size());
  std::transform(cards.begin(), cards.end(), members.begin(),
                 [](const auto& card) { return transport::meet(card); });
  return Group::of(std::move(members), session);
}

}  // namespace

// A roll is a seed and then the members' cards.
Roll call_roll(Communicator& local) {
  const std::uint64_t seed = mix(local.plan_child(local.group()).seed, fingerprint(local.group()));
  Roll roll(reinterpret_cast<const char*>(&seed), sizeof seed);
  for (const ProcessId member : local.group().members()) {
    roll.append(reinterpret_cast<const char*>(&transport::process(member).card()), sizeof(transport::Card));
  }
  return roll;
}

std::vector<transport::Card> cards_of(const Roll& roll) {
  if (roll.size() <= sizeof(std::uint64_t) ||
      roll.size() % sizeof(transport::Card) != sizeof(std::uint64_t)) {
    fail(ErrorClass::other, "the other group does not use this version of Skua MPI");
  }
  std::vector<transport::Card> cards(roll.size() / sizeof(transport::Card));
  std::memcpy(static_cast<void*>(cards.data()), roll.data() + sizeof(std::uint64_t),
              roll.size() - sizeof(std::uint64_t));
  return cards;
}

Ref<Communicator> link(Communicator& local, const Roll& ours, const Roll& theirs) {
  const Ref<Group> remote = group_of(cards_of(theirs), local.group().session());
  check_disjoint(local.group(), *remote);
  const std::uint64_t seed = mix_unordered(seed_of(ours), seed_of(theirs));
  return make_child(local, {local.group(), remote, seed, static_cast<int>(seed % INT32_MAX)});
}

void share_text(std::string& text, int root, Communicator& comm) {
  std::size_t size = text.size();
  coll::bcast(coll::Form::blocking, Buffer::of_bytes(&size, sizeof size), root, comm);
  text.resize(size);
  coll::bcast(coll::Form::blocking, Buffer::of_bytes(text.data(), size), root, comm);
}

Ref<Communicator> create_intercomm(Communicator& local, int local_leader, Communicator* bridge,
                                   int remote_leader, int tag) {
  if (local.is_inter()) fail(ErrorClass::comm, "local_comm must be an intracommunicator");
  check_leader("local_leader", local_leader, local.group());
  const Roll ours = call_roll(local);
  Roll theirs;
  if (local.rank() == local_leader) {
    const auto trade = [&](const Buffer& outgoing, const Buffer& incoming) {
      Status status;
      p2p::sendrecv(outgoing, remote_leader, tag, incoming, remote_leader, tag, *bridge, status);
    };
    const std::size_t our_size = ours.size();
    std::size_t their_size = 0;
    trade(Buffer::of_bytes(&our_size, sizeof our_size), Buffer::of_bytes(&their_size, sizeof their_size));
    theirs.resize(their_size);
    trade(Buffer::of_bytes(ours.data(), our_size), Buffer::of_bytes(theirs.data(), their_size));
  }
  share_text(theirs, local_leader, local);
  return link(local, ours, theirs);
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
