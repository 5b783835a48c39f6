#include "mpi/ft/recovery.hpp"

#include <algorithm>

#include "mpi/base/hash.hpp"
#include "mpi/core/completion.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/ft/council.hpp"
#include "mpi/p2p/p2p.hpp"
#include "pmix/client/bulletin.hpp"
#include "transport/network/choice.hpp"
#include "transport/network/interface.hpp"
#include "transport/processes.hpp"

namespace skua::ft {
namespace {

// Needs the lane's lock.
Health& latest_health(Communicator& comm) {
  comm.lane().progress();
  comm.lane().heed_faults();
  return comm.health;
}

// Needs the lane's lock.
Ref<Group> first_failed(Communicator& comm, std::size_t count) {
  const std::span<const ProcessId> ids = std::span(comm.health.failed()).first(count);
  return Group::of({ids.begin(), ids.end()}, comm.group().session());
}

class Agreement final : public Motion {
 public:
  Agreement(Communicator& comm, int& flag) : Motion(comm, flag), flag_(flag) {}

 private:
  void carry(const Ballot& decision, int others_flag) override {
    flag_ = others_flag;
    if (decision.acknowledged == decision.failed) return;
    record(Error(ErrorClass::proc_failed,
                 concat("of the ", decision.failed, " ranks that have failed, some rank has acknowledged ",
                        decision.acknowledged)));
  }

  int& flag_;
};

class Shrinking final : public Motion {
 public:
  // The ranks may disagree on how many other children the parent has had, but not on its agreements.
  Shrinking(Communicator& parent, Ref<Communicator>& shrunk)
      : Motion(parent, 0),
        child_(make_ref<Communicator>(Communicator::Plan{
            parent.group(), parent.is_inter() ? &parent.remote_group() : nullptr,
            mix(mix(parent.context(Traffic::user), "shrink"), Council::of(parent).motions_taken_up()),
            parent.lane().index()})) {
    child_->errhandler = parent.errhandler;
    shrunk = child_;
  }

 private:
  void carry(const Ballot& decision, int /*others_flag*/) override {
    child_->drop_members(*first_failed(*communicator(), decision.failed));
  }

  Ref<Communicator> child_;
};

template <class Kind, class Argument>
Request& propose(Communicator& comm, Argument& argument) {
  const Guard guard(comm.lane().mutex);
  latest_health(comm);
  Council& council = Council::of(comm);
  auto& motion = Request::create<Kind>(comm.lane(), comm, argument);
  motion.publish(&comm);
  council.take_up(motion);
  return motion;
}

// The pairs connect before any rank may die. A large job cannot afford that, and takes the risk.
void connect_all() {
  constexpr int most_ranks = 256;
  Group& job = runtime::job_group();
  if (job.size() > most_ranks || std::ranges::all_of(job.members(), transport::shares_memory_with) ||
      !transport::network::worker_of(0)->abilities().has_fragile_handshake)
    return;
  const auto comm = make_ref<Communicator>(
      Communicator::Plan{job, nullptr, mix(transport::this_process().card().job, "connect")});
  Status status;
  for (int other = 0; other < job.size(); ++other) {
    if (transport::shares_memory_with(other)) continue;
    p2p::send({}, other, 0, *comm, p2p::Mode::standard);
    p2p::receive({}, other, 0, *comm, status);
  }
  await_survivors(*comm);
}

}  // namespace

void start() {
  static bool has_started = false;
  faults::listen();
  if (!std::exchange(has_started, true)) connect_all();
  pmix::post_notice({pmix::Notice::Kind::tolerant, transport::this_process().name()});
}

// Where ranks may die, mpirun spreads the word, because this one might not live to tell them all. Guests may
// have another launcher.
void revoke(Communicator& comm) {
  const ContextId context = comm.context(Traffic::user);
  if (is_revoked(comm)) return;
  if (faults::are_tolerated) pmix::post_notice({pmix::Notice::Kind::revoked, context});
  faults::note_revoked(context);

  const Guard guard(comm.lane().mutex);
  latest_health(comm).is_revoked();
  const Ref<Group> members = comm.group().unite(comm.remote_group());
  for (const ProcessId id : members->members()) {
    const bool is_told =
        id == runtime::self() || (faults::are_tolerated && runtime::job_group().contains(id));
    if (!is_told) p2p::Engine::of(comm.lane()).tell_of_revocation(id, context);
  }
}

bool is_revoked(Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  return latest_health(comm).is_revoked();
}

Ref<Group> failed(Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  return first_failed(comm, latest_health(comm).failed().size());
}

int acknowledge(Communicator& comm, int count) {
  const Guard guard(comm.lane().mutex);
  Health& health = latest_health(comm);
  health.acknowledged = std::clamp<std::size_t>(count, health.acknowledged, health.failed().size());
  return static_cast<int>(health.acknowledged);
}

Ref<Group> acknowledged(Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  return first_failed(comm, comm.health.acknowledged);
}

Request& iagree(Communicator& comm, int& flag) { return propose<Agreement>(comm, flag); }

Request& ishrink(Communicator& comm, Ref<Communicator>& shrunk) { return propose<Shrinking>(comm, shrunk); }

void finish(Request& request) {
  wait(request);
  if (const Outcome outcome = request.finish(); outcome.failure) throw Error(outcome.failure->error);
}

void await_survivors(Communicator& comm) {
  int flag = 0;
  Request& request = iagree(comm, flag);
  wait(request);
  request.finish();
}

}  // namespace skua::ft
