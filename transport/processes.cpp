#include "transport/processes.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <deque>
#include <unordered_map>

#include "mpi/base/error.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/threading.hpp"

namespace skua::transport {
namespace {

struct Table {
  OptionalMutex mutex;
  std::deque<Process> processes;
  std::unordered_map<std::uint64_t, ProcessId> by_name;
  Process* self = nullptr;
  NodeLoad load;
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

void meet_job(const pmix::Job& job, int lanes) {
  if (static_cast<int>(job.local_ranks.size()) != job.size) {
    fail(ErrorClass::unsupported_operation, "the job spans several nodes, but there is no network transport");
  }
  const Introduction own = introduce(job, lanes);
  table = new Table;
  cpu_set_t node_cpus = own.cpus;
  for (const std::vector<std::byte>& bytes : pmix::exchange(std::as_bytes(std::span(&own, 1)))) {
    Introduction other{};
    if (bytes.size() != sizeof other) fail(ErrorClass::other, "the ranks use different versions of Skua MPI");
    std::memcpy(&other, bytes.data(), sizeof other);
    meet(other.card);
    CPU_OR(&node_cpus, &node_cpus, &other.cpus);
  }
  table->self = &process(job.rank);
  table->load = {job.size, CPU_COUNT(&node_cpus)};
}

ProcessId meet(const Card& card) {
  const Guard guard(table->mutex);
  const auto [entry, is_new] = table->by_name.try_emplace(name_of(card), table->processes.size());
  if (is_new) table->processes.emplace_back(card);
  return entry->second;
}

Process& process(ProcessId id) {
  const Guard guard(table->mutex);
  return table->processes[id];
}

Process& this_process() { return *table->self; }

const NodeLoad& node_load() { return table->load; }

}  // namespace skua::transport
