#include "transport/processes.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <unordered_map>

#include "mpi/base/error.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/threading.hpp"

namespace skua::transport {
namespace {

struct Table {
  OptionalMutex mutex;
  std::vector<std::shared_ptr<Process>> processes;
  std::vector<ProcessId> free_ids;
  std::unordered_map<std::uint64_t, ProcessId> by_name;
  Process* self = nullptr;
  int job_size = 0;
  std::atomic<NodeLoad> load;
};

// Never destroyed: exit handlers and other threads may still call MPI.
Table* table = nullptr;

struct Introduction {
  Card card;
  cpu_set_t cpus;
};

std::uint64_t name_of(const Card& card) { return mix(card.job, card.rank); }

Introduction introduce(const pmix::Job& job, int lanes) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  Introduction own{{mix(0, job.name), job.rank, lanes, mix(0, host.data()), shm::Contact::create(lanes)}};
  // The call fails only if the machine has more CPUs than the set can hold.
  if (sched_getaffinity(0, sizeof own.cpus, &own.cpus) != 0) std::memset(&own.cpus, 0xff, sizeof own.cpus);
  return own;
}

}  // namespace

std::uint64_t Process::name() const { return name_of(card_); }

bool Process::is_on_this_node() const { return card_.node == this_process().card().node; }

bool Process::is_guest() const { return card_.job != this_process().card().job; }

void meet_job(const pmix::Job& job, int lanes) {
  if (static_cast<int>(job.local_ranks.size()) != job.size) {
    fail(ErrorClass::unsupported_operation, "the job spans several nodes, but there is no network transport");
  }
  const Introduction own = introduce(job, lanes);
  table = new Table;
  cpu_set_t node_cpus = own.cpus;
  std::vector<Card> cards;
  for (const std::vector<std::byte>& bytes : pmix::exchange(std::as_bytes(std::span(&own, 1)))) {
    Introduction other{};
    if (bytes.size() != sizeof other) fail(ErrorClass::other, "the ranks use different versions of Skua MPI");
    std::memcpy(&other, bytes.data(), sizeof other);
    cards.push_back(other.card);
    CPU_OR(&node_cpus, &node_cpus, &other.cpus);
  }
  for (Card& card : cards) {
    card.job_cpus = CPU_COUNT(&node_cpus);
    meet(card);
  }
  table->self = &process(job.rank);
  table->job_size = job.size;
  set_guest_load({.processes = 0});
}

ProcessId meet(const Card& card) {
  const Guard guard(table->mutex);
  const auto [entry, is_new] = table->by_name.try_emplace(name_of(card), table->processes.size());
  if (!is_new) return entry->second;
  if (table->free_ids.empty()) {
    table->processes.emplace_back();
  } else {
    entry->second = table->free_ids.back();
    table->free_ids.pop_back();
  }
  table->processes[entry->second] = std::make_shared<Process>(card);
  return entry->second;
}

Process& process(ProcessId id) {
  const Guard guard(table->mutex);
  return *table->processes[id];
}

Process& this_process() { return *table->self; }

Guests guests_among(std::span<const ProcessId> ids) {
  Guests guests;
  for (const ProcessId id : ids) {
    if (table == nullptr || id < table->job_size) continue;
    const Guard guard(table->mutex);
    guests.push_back(table->processes[id]);
  }
  return guests;
}

std::vector<ProcessId> departed_guests() {
  const Guard guard(table->mutex);
  std::vector<ProcessId> departed;
  for (ProcessId id = table->job_size; id < std::ssize(table->processes); ++id) {
    const std::shared_ptr<Process>& guest = table->processes[id];
    if (guest.use_count() == 1 && !guest->neighbour().is_alive()) departed.push_back(id);
  }
  return departed;
}

void forget(ProcessId id) {
  const Guard guard(table->mutex);
  table->by_name.erase(table->processes[id]->name());
  table->processes[id].reset();
  table->free_ids.push_back(id);
}

NodeLoad node_load() { return table->load.load(std::memory_order_relaxed); }

// Jobs spread over all the CPUs that they are allowed, so one's set most likely includes the other's.
void set_guest_load(NodeLoad guests) {
  table->load = {table->job_size + guests.processes, std::max(this_process().card().job_cpus, guests.cpus)};
}

}  // namespace skua::transport
