#include "mpi/comm/lifecycle.hpp"

#include <mutex>
#include <thread>

#include "accelerator/device.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/check/check.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/coll/offload/library.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/diagnosis/diagnosis.hpp"
#include "mpi/ft/recovery.hpp"
#include "mpi/p2p/engine.hpp"
#include "mpi/p2p/send_buffer.hpp"
#include "mpi/profile/profile.hpp"
#include "mpi/stream/progress.hpp"
#include "transport/processes.hpp"
#include "transport/shm/exposure.hpp"

namespace skua::comm {
namespace {

enum class Phase { before, running, after };

constinit std::mutex mutex;
std::atomic<Phase> phase = Phase::before;
ThreadLevel world_level = ThreadLevel::multiple;
// By a session or by OpenSHMEM, either of which may begin again after MPI_Finalize.
std::atomic<bool> is_used_beside_world = false;
int leaving_users = 0;
std::thread::id main_thread;
// Kept after MPI_Finalize, for requests that the program freed and a later session may complete.
std::vector<Communicator*>& finalized_communicators = *new std::vector<Communicator*>;

void join_runtime(bool multithreaded) {
  threads_enabled |= multithreaded;
  diagnosis::prepare(pmix::join());
  if (!runtime::has_started()) {
    profile::check_folder();
    coll::offload::load();
    runtime::start();
    p2p::Engine::create_all();
    check::start();
    profile::start();
    main_thread = std::this_thread::get_id();
  }
  transport::this_process().neighbour().mailbox().has_finalized = false;
  p2p::Engine::rejoin_all();
  coll::offload::set_attended(true);
  if (faults::are_tolerated && runtime::users == 0) ft::start();
  diagnosis::start();
  ++runtime::users;
  calls_are_direct = observers.empty();
}

// True for the last user, even if others that have begun to leave are still at it on their threads.
bool begin_leaving() {
  const std::lock_guard lock(mutex);
  return ++leaving_users >= runtime::users;
}

void leave_runtime(bool is_job_over) {
  if (check::is_on) check::leave();
  const bool is_last = begin_leaving();
  if (is_last) {
    if (profile::is_on && phase == Phase::before) profile::leave_without_world();
    stream::end_progress();
    coll::offload::set_attended(false);
    p2p::detach_buffer(p2p::process_send_buffer());
  }
  p2p::Engine::flush_all();
  if (is_last) p2p::Engine::part_all(is_job_over);
  const std::lock_guard lock(mutex);
  --leaving_users;
  if (--runtime::users != 0) return;
  calls_are_direct = false;
  accelerator::release_devices();
  transport::shm::release_freed_buffers();
  transport::this_process().neighbour().mailbox().has_finalized = true;
  diagnosis::leave();
  pmix::leave();
}

void create_predefined(HandleIndex index, Group& group, const char* name) {
  auto* comm = new Communicator(Predefined{index}, {group, nullptr, mix(mix(0, runtime::job().name), name)});
  comm->name = name;
}

// Keeps this rank's memory there for as long as others may read it. The world itself may have been revoked.
void await_others(const Communicator& world) {
  const auto twin = make_ref<Communicator>(
      Communicator::Plan{world.group(), nullptr, mix(world.context(Traffic::user), "finalize")});
  twin->name = world.name;
  if (faults::are_tolerated) return ft::await_survivors(*twin);
  coll::final_barrier(*twin);
}

}  // namespace

void initialize(ThreadLevel level) {
  const std::lock_guard lock(mutex);
  if (phase != Phase::before) {
    fail(ErrorClass::other, phase == Phase::running
                                ? "MPI is initialized already"
                                : "MPI has been finalized and cannot be initialized again");
  }
  join_runtime(level == ThreadLevel::multiple);
  world_level = level;
  main_thread = std::this_thread::get_id();
  create_predefined(Communicator::world_index, runtime::job_group(), "MPI_COMM_WORLD");
  create_predefined(Communicator::self_index, runtime::self_group(), "MPI_COMM_SELF");
  phase = Phase::running;
}

void finalize() {
  if (phase != Phase::running) {
    fail(ErrorClass::other, phase == Phase::before ? "MPI is not initialized" : "MPI is finalized already");
  }
  Communicator& world = *Communicator::world();
  Communicator& self = *Communicator::self();
  // Libraries clean up in these callbacks, and may still communicate there.
  self.attributes.clear(self.index());
  world.attributes.clear(world.index());
  if (check::is_on) check::finalize(world);
  if (profile::is_on) profile::finalize(world);
  await_others(world);
  p2p::detach_buffer(self.send_buffer);
  p2p::detach_buffer(world.send_buffer);
  leave_runtime(!is_used_beside_world);
  finalized_communicators = {&self, &world};
  for (Communicator* comm : finalized_communicators) comm->withdraw_handle();
  phase = Phase::after;
}

bool is_initialized() { return phase != Phase::before; }
bool is_finalized() { return phase == Phase::after; }
ThreadLevel thread_level() { return world_level; }
bool is_main_thread() { return std::this_thread::get_id() == main_thread; }

Ref<Session> begin_session(const Info& hints, Errhandler& errhandler) {
  const std::lock_guard lock(mutex);
  Ref<Session> session = make_ref<Session>(hints, errhandler);
  join_runtime(true);
  is_used_beside_world = true;
  return session;
}

void end_session(Session& session) {
  p2p::detach_buffer(session.send_buffer);
  {
    // Waiting on one lane drives the others too.
    const Guard guard(Lane::at(0).mutex);
    Lane::at(0).wait_until([&] { return session.abandoned_requests == 0; });
  }
  leave_runtime(false);
}

void begin_use(bool multithreaded) {
  const std::lock_guard lock(mutex);
  join_runtime(multithreaded);
  is_used_beside_world = true;
  diagnosis::expect_unseen_stores();
}

void end_use() { leave_runtime(false); }

}  // namespace skua::comm
