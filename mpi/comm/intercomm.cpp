#include "mpi/coll/collectives.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/comm/link.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/comm/texts.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/p2p.hpp"

namespace skua::comm {
namespace {

void check_leader(const char* which, int leader, const Group& group) {
  if (leader >= 0 && leader < group.size()) return;
  fail(ErrorClass::rank, which, " is ", leader, ", but its group has ranks 0 to ", group.size() - 1);
}

}  // namespace

Ref<Communicator> create_intercomm(Communicator& local, int local_leader, Communicator* bridge,
                                   int remote_leader, int tag) {
  if (local.is_inter()) fail(ErrorClass::comm, "local_comm must be an intracommunicator");
  check_leader("local_leader", local_leader, local.group());
  return link(local, [&](const std::string& ours) {
    std::string theirs;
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
    return theirs;
  });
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
