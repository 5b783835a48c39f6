#include "transport/connection.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "mpi/base/error.hpp"
#include "mpi/base/process.hpp"
#include "transport/faults.hpp"

namespace skua::transport {
namespace {

constexpr std::chrono::milliseconds time_between_rounds(100);

struct Watch {
  // Null if the guest had gone before it could be watched.
  const shm::Mailbox* mailbox = nullptr;
  int rounds_missing = 0;
};

// Never destroyed, like the thread that reads it.
struct Watches {
  std::mutex mutex;
  std::map<Process*, Watch> by_guest;
  const shm::Mailbox& own_mailbox = this_process().neighbour().mailbox();
};

// The guest's launcher may be another than ours, or have been killed, so no launcher can do this for us.
[[noreturn]] void keep_watch(Watches& watches) {
  for (;; std::this_thread::sleep_for(time_between_rounds)) {
    const std::lock_guard lock(watches.mutex);
    if (watches.own_mailbox.has_finalized) continue;
    for (auto& [guest, watch] : watches.by_guest) {
      if (watch.mailbox == nullptr || guest->neighbour().is_alive() || watch.mailbox->has_finalized) continue;
      // The guest may have come out of MPI_Comm_disconnect a moment before this process does.
      // Where failures are tolerated, mpirun tells of it soon if it is one of its own.
      if (faults::has_ended(guest->name()) || ++watch.rounds_missing < (faults::are_tolerated ? 50 : 3))
        continue;
      pmix::abort_job(1, concat(pmix::connected_job_failed, ": its rank ", guest->card().rank, " (process ",
                                guest->card().contact.mailbox.pid, ") ended without calling MPI_Finalize"));
    }
  }
}

Watches& watches() {
  static Watches& instance = []() -> Watches& {
    auto& fresh = *new Watches;
    const BlockedSignals blocked;
    std::thread(keep_watch, std::ref(fresh)).detach();
    return fresh;
  }();
  return instance;
}

const shm::Mailbox* find_mailbox(Process& guest) try {
  return &guest.neighbour().mailbox();
} catch (const Error&) {
  return nullptr;
}

void update_load(const Watches& watches) {
  NodeLoad load;
  load.processes = static_cast<int>(watches.by_guest.size());
  for (const auto& [guest, watch] : watches.by_guest) load.cpus = std::max(load.cpus, guest->card().job_cpus);
  set_guest_load(load);
}

}  // namespace

Connection::Connection(Guests guests) : guests_(std::move(guests)) {
  const std::lock_guard lock(watches().mutex);
  for (const auto& guest : guests_) {
    if (guest->connections++ == 0 && guest->is_on_this_node())
      watches().by_guest[guest.get()] = {find_mailbox(*guest)};
  }
  update_load(watches());
}

Connection::~Connection() {
  const std::lock_guard lock(watches().mutex);
  for (const auto& guest : guests_) {
    if (--guest->connections == 0) watches().by_guest.erase(guest.get());
  }
  update_load(watches());
}

}  // namespace skua::transport
