#include "mpi/comm/creation.hpp"

#include <mutex>
#include <unordered_map>

#include "mpi/check/check.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/core/lane.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/engine.hpp"
#include "mpi/p2p/send_buffer.hpp"
#include "transport/shm/channel.hpp"

namespace skua::comm {
namespace {

void check_subgroup(const Group& group, const Communicator& parent) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (parent.group().contains(group.process(rank))) continue;
    fail(ErrorClass::group, "rank ", rank, " of the group is not a member of the communicator");
  }
}

}  // namespace

Communicator::Plan plan_for(std::uint64_t occasion, Group& group, Group* remote_group) {
  static constinit std::mutex mutex;
  static auto& calls = *new std::unordered_map<std::uint64_t, std::uint64_t>;
  const std::lock_guard lock(mutex);
  return plan_from(mix(occasion, calls[occasion]++), group, remote_group);
}

Ref<Communicator> make_child(const Communicator& parent, const Communicator::Plan& plan) {
  Ref<Communicator> child = make_ref<Communicator>(plan);
  child->errhandler = parent.errhandler;
  return child;
}

Ref<Communicator> dup(Communicator& parent, const Info* hints) {
  Ref<Communicator> copy = make_child(
      parent, parent.plan_child(parent.group(), parent.is_inter() ? &parent.remote_group() : nullptr));
  copy->topology = parent.topology;
  copy->stream = parent.stream;
  if (hints != nullptr) copy->set_info(*hints);
  try {
    copy->attributes.copy_from(parent.attributes, parent.index());
  } catch (const Error&) {
    copy->attributes.clear(copy->index());
    throw;
  }
  return copy;
}

Ref<Communicator> create(Communicator& parent, Group& group) {
  check_subgroup(group, parent);
  const int rank = group.rank_of(runtime::self());
  if (parent.is_inter()) return split(parent, rank == undefined ? undefined : 0, rank);
  const Communicator::Plan plan = parent.plan_child(group);
  return rank == undefined ? nullptr : make_child(parent, plan);
}

Ref<Communicator> create_group(Communicator& parent, Group& group, int tag) {
  if (parent.is_inter()) fail(ErrorClass::comm, "the communicator must be an intracommunicator");
  check_subgroup(group, parent);
  if (!group.contains(runtime::self())) return nullptr;
  // Threads may make calls on different parents at once, and in different orders on different ranks.
  const std::uint64_t occasion = mix(mix(fingerprint(group), parent.context(Traffic::user)), tag);
  const std::uint64_t earlier = [&] {
    const Guard guard(parent.lane().mutex);
    return parent.count(occasion);
  }();
  return make_child(parent, plan_from(mix(occasion, earlier), group));
}

Ref<Communicator> create_from_group(Group& group, std::string_view tag, const Info& hints,
                                    Errhandler& errhandler) {
  if (!group.contains(runtime::self())) return nullptr;
  Ref<Communicator> comm = make_ref<Communicator>(plan_for(mix(fingerprint(group), tag), group));
  comm->errhandler = errhandler;
  comm->set_info(hints);
  return comm;
}

void free(Communicator& comm) {
  if (comm.is_predefined()) fail(ErrorClass::comm, comm.name, " is predefined and cannot be freed");
  comm.attributes.clear(comm.index());
  p2p::detach_buffer(comm.send_buffer);
  if (parent_intercomm == &comm) parent_intercomm = nullptr;
  if (check::is_on) check::forget(comm);
  comm.release();
}

void disconnect(Communicator& comm) {
  if (comm.is_predefined()) return free(comm);
  Lane& lane = comm.lane();
  {
    const Guard guard(lane.mutex);
    lane.wait_until([&] { return !p2p::Engine::of(lane).is_sending(comm.context(Traffic::user)); });
  }
  coll::barrier(coll::Form::blocking, comm);
  {
    // All that was sent is in the channels now, and each poll takes a packet from every one of them.
    const Guard guard(lane.mutex);
    for (unsigned polls = 0; polls < transport::shm::Channel::cell_count && lane.progress();) ++polls;
  }
  free(comm);
}

}  // namespace skua::comm
