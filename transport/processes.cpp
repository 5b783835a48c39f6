#include "transport/processes.hpp"

#include <algorithm>
#include <unordered_map>

#include "mpi/base/hash.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/text.hpp"
#include "mpi/base/threading.hpp"
#include "transport/faults.hpp"
#include "transport/introductions.hpp"

namespace skua::transport {
namespace {

struct Table {
  OptionalMutex mutex;
  // Null for a rank on another node until it is needed.
  std::vector<std::shared_ptr<Process>> processes;
  // For each of the job's ranks, or 0 until it is needed.
  std::vector<std::uint64_t> hosts;
  std::unordered_map<ProcessId, std::string> network_addresses;
  std::unordered_map<std::uint64_t, ProcessId> guests_by_name;
  std::vector<ProcessId> free_ids;
  Process* self = nullptr;
  int job_size = 0;
  int local_size = 0;
  std::atomic<NodeLoad> load;
};

// Never destroyed: exit handlers and other threads may still call MPI.
Table* table = nullptr;

bool is_in_job(ProcessId id) { return id < table->job_size; }

// The card for all that a job's ranks have in common.
const Card& card_of_job(ProcessId id) { return (is_in_job(id) ? this_process() : process(id)).card(); }

std::uint64_t host_of(ProcessId id) {
  if (!is_in_job(id)) return process(id).card().host;
  const Guard guard(table->mutex);
  if (table->hosts[id] == 0) table->hosts[id] = mix(0, pmix::host_of(id));
  return table->hosts[id];
}

// These need the table's lock.

void enter(ProcessId id, const Card& card, std::string_view network_address) {
  if (!table->processes[id]) table->processes[id] = std::make_shared<Process>(card);
  if (!network_address.empty()) table->network_addresses[id] = network_address;
}

ProcessId id_for_guest(std::uint64_t name) {
  const auto [entry, is_new] = table->guests_by_name.try_emplace(name, table->processes.size());
  if (!is_new) return entry->second;
  if (table->free_ids.empty()) {
    table->processes.emplace_back();
  } else {
    entry->second = table->free_ids.back();
    table->free_ids.pop_back();
  }
  return entry->second;
}

bool has_departed(Process& guest) {
  return guest.is_on_this_node() ? !guest.neighbour().is_alive()
                                 : guest.has_said_farewell || faults::has_ended(guest.name());
}

}  // namespace

bool Process::is_on_this_node() const { return card_.host == this_process().card().host; }

bool Process::is_guest() const { return card_.job != this_process().card().job; }

void meet_job(const pmix::Job& job, int lanes) {
  faults::are_tolerated = *parameters().fault_tolerance && job.is_from_mpirun;
  const std::vector<Introduction> neighbours = introduce(job, lanes);
  table = new Table{.job_size = job.size, .local_size = static_cast<int>(neighbours.size())};
  table->processes.resize(job.size);
  table->hosts.resize(job.size);
  for (const auto& [card, network_address] : neighbours) {
    enter(card.rank, card, network_address);
    table->hosts[card.rank] = card.host;
  }
  table->self = &process(job.rank);
  faults::own_name = table->self->name();
  set_guest_load({.processes = 0});
}

ProcessId meet(const Card& card, std::string_view network_address) {
  const Guard guard(table->mutex);
  const ProcessId id = card.job == this_process().card().job ? card.rank : id_for_guest(card.job + card.rank);
  enter(id, card, network_address);
  return id;
}

std::optional<ProcessId> find_by_name(std::uint64_t name) {
  const std::uint64_t rank = name - this_process().card().job;
  if (rank < static_cast<std::uint64_t>(table->job_size)) return static_cast<ProcessId>(rank);
  const Guard guard(table->mutex);
  const auto found = table->guests_by_name.find(name);
  return found == table->guests_by_name.end() ? std::nullopt : std::optional(found->second);
}

std::uint64_t name_of(ProcessId id) { return is_in_job(id) ? card_of_job(id).job + id : process(id).name(); }

std::uint64_t node_of(ProcessId id) {
  return card_of_job(id).uses_shared_memory != 0 ? host_of(id) : name_of(id);
}

Identity identity_of(ProcessId id) { return {name_of(id), card_of_job(id).job, node_of(id)}; }

bool is_on_this_node(ProcessId id) { return host_of(id) == this_process().card().host; }

bool shares_memory_with(ProcessId id) { return node_of(id) == node_of(this_process().card().rank); }

std::string describe(ProcessId id) {
  return is_in_job(id) ? concat("rank ", id, " on host ", pmix::host_of(id))
                       : concat("rank ", process(id).card().rank, " of a connected job");
}

int common_lanes(std::span<const ProcessId> some, std::span<const ProcessId> others) {
  int lanes = this_process().card().lanes;
  int network_lanes = this_process().card().network_lanes;
  bool spans_nodes = false;
  for (const std::span<const ProcessId> ids : {some, others}) {
    for (auto id = ids.begin(); id != ids.end() && lanes > 1; ++id) {
      lanes = std::min<int>(lanes, card_of_job(*id).lanes);
      network_lanes = std::min<int>(network_lanes, card_of_job(*id).network_lanes);
      spans_nodes = spans_nodes || !shares_memory_with(*id);
    }
  }
  return spans_nodes ? std::min(lanes, network_lanes) : lanes;
}

Process& process(ProcessId id) {
  {
    const Guard guard(table->mutex);
    if (table->processes[id]) return *table->processes[id];
  }
  const auto [card, network_address] = ask_about(id);
  const Guard guard(table->mutex);
  enter(id, card, network_address);
  return *table->processes[id];
}

std::string network_address_of(ProcessId id) {
  process(id);
  const Guard guard(table->mutex);
  return table->network_addresses[id];
}

Process& this_process() { return *table->self; }

Guests guests_among(std::span<const ProcessId> ids) {
  Guests guests;
  for (const ProcessId id : ids) {
    if (table == nullptr || is_in_job(id)) continue;
    const Guard guard(table->mutex);
    guests.push_back(table->processes[id]);
  }
  return guests;
}

std::vector<std::uint64_t> connected_jobs() {
  const Guard guard(table->mutex);
  std::vector<std::uint64_t> jobs;
  for (const std::shared_ptr<Process>& guest : std::span(table->processes).subspan(table->job_size)) {
    if (guest.use_count() > 1 && std::ranges::count(jobs, guest->card().job) == 0)
      jobs.push_back(guest->card().job);
  }
  return jobs;
}

std::vector<ProcessId> departed_guests() {
  const Guard guard(table->mutex);
  std::vector<ProcessId> departed;
  for (ProcessId id = table->job_size; id < std::ssize(table->processes); ++id) {
    const std::shared_ptr<Process>& guest = table->processes[id];
    if (guest.use_count() == 1 && has_departed(*guest)) departed.push_back(id);
  }
  return departed;
}

void forget(ProcessId id) {
  const Guard guard(table->mutex);
  table->guests_by_name.erase(table->processes[id]->name());
  table->network_addresses.erase(id);
  table->processes[id].reset();
  table->free_ids.push_back(id);
}

NodeLoad node_load() { return table->load.load(std::memory_order_relaxed); }

// Jobs spread over all the CPUs that they are allowed, so one's set most likely includes the other's.
void set_guest_load(NodeLoad guests) {
  table->load = {table->local_size + guests.processes, std::max(this_process().card().job_cpus, guests.cpus)};
}

}  // namespace skua::transport
