#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpi/base/process_id.hpp"
#include "pmix/client/job.hpp"
#include "transport/shm/neighbour.hpp"

// The table of the processes that this one has heard of.
namespace skua::transport {

// What another process needs to reach one, apart from its network address. It travels as bytes.
struct Card {
  // The same in every process, unlike a ProcessId.
  std::uint64_t job;
  std::int32_t rank;
  // False if all that it sends to others is to go through the network.
  std::int32_t uses_shared_memory;
  std::uint64_t host;
  shm::Contact contact;
  // These are the same in all of a job's ranks: the fewest that any has.
  std::int16_t lanes;
  std::int16_t network_lanes;
  // How many CPUs the ranks of its job on its host have between them.
  std::int32_t job_cpus = 0;
};

// A process's name, and all that follows from it without asking anybody. It travels as bytes.
struct Identity {
  std::uint64_t name;
  std::uint64_t job;
  // Equal for processes that send to each other through shared memory.
  std::uint64_t node;
};

class Process {
 public:
  explicit Process(const Card& card) : card_(card), neighbour_(card.contact, name()) {}

  const Card& card() const { return card_; }
  // A number that stands for this process everywhere.
  std::uint64_t name() const { return card_.job + card_.rank; }
  bool is_on_this_node() const;
  // True if it belongs to another job.
  bool is_guest() const;
  // True if it is of this job, or in one of this process's communicators.
  bool is_connected() const { return !is_guest() || connections != 0; }
  bool has_finalized() { return is_on_this_node() ? neighbour_.mailbox().has_finalized : has_said_farewell; }
  // For a process on this node.
  shm::Neighbour& neighbour() { return neighbour_; }

  // For a process that the network reaches: it has said that it is done with MPI.
  std::atomic<bool> has_said_farewell = false;
  // For a guest.
  std::atomic<int> connections = 0;

 private:
  Card card_;
  shm::Neighbour neighbour_;
};

// Introduces this process to the job's other ranks, which get their ranks as ids. Starts a network if the job
// needs one.
void meet_job(const pmix::Job& job, int lanes);
// The id of the process with this card, which is new if it was unknown.
ProcessId meet(const Card& card, std::string_view network_address = {});
// Nothing for a guest that has not been met.
std::optional<ProcessId> find_by_name(std::uint64_t name);

// These are cheap for any process.
std::uint64_t name_of(ProcessId id);
std::uint64_t node_of(ProcessId id);
Identity identity_of(ProcessId id);
bool is_on_this_node(ProcessId id);
// As is_on_this_node, unless all traffic is to go through the network.
bool shares_memory_with(ProcessId id);
// Such as "rank 3 on host b".
std::string describe(ProcessId id);
// How many lanes all of these processes have for one another.
int common_lanes(std::span<const ProcessId> some, std::span<const ProcessId> others);

// The first call of either for a rank on another node asks that node.
Process& process(ProcessId id);
std::string network_address_of(ProcessId id);
Process& this_process();

// A guest keeps its id for as long as it lives or is held.
using Guests = std::vector<std::shared_ptr<Process>>;
Guests guests_among(std::span<const ProcessId> ids);
// The jobs of the guests that are held, each once, as a Card has them.
std::vector<std::uint64_t> connected_jobs();
// The guests that have ended and that nothing holds. The caller, and those who meet(), hold a lane's lock.
std::vector<ProcessId> departed_guests();
// Frees the id for another process.
void forget(ProcessId id);

// The job's ranks and connected guests on this node, and the CPUs that they may run on between them.
struct alignas(std::uint64_t) NodeLoad {
  int processes = 1;
  int cpus = 1;

  bool is_oversubscribed() const { return processes > cpus; }
};
NodeLoad node_load();
void set_guest_load(NodeLoad guests);

}  // namespace skua::transport
