#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "mpi/base/process_id.hpp"
#include "pmix/client/job.hpp"
#include "transport/shm/neighbour.hpp"

// The table of the processes that this one has heard of.
namespace skua::transport {

// All that another process needs to reach one. It travels as bytes.
struct Card {
  // The same in every process, unlike a ProcessId.
  std::uint64_t job;
  std::int32_t rank;
  std::int32_t lanes;
  std::uint64_t node;
  shm::Contact contact;
  // How many CPUs the ranks of its job on its node have between them.
  std::int32_t job_cpus = 0;
  std::int32_t unused = 0;
};

class Process {
 public:
  explicit Process(const Card& card) : card_(card), neighbour_(card.contact) {}

  const Card& card() const { return card_; }
  // A hash that stands for this process everywhere.
  std::uint64_t name() const;
  bool is_on_this_node() const;
  // True if it belongs to another job.
  bool is_guest() const;
  // For a process on this node.
  bool has_finalized() { return neighbour_.mailbox().has_finalized; }
  shm::Neighbour& neighbour() { return neighbour_; }

 private:
  Card card_;
  shm::Neighbour neighbour_;
};

// Exchanges cards with the job's other ranks, which get their ranks as ids.
void meet_job(const pmix::Job& job, int lanes);
// The id of the process with this card, which is new if it was unknown.
ProcessId meet(const Card& card);

Process& process(ProcessId id);
Process& this_process();

// A guest keeps its id for as long as it lives or is held.
using Guests = std::vector<std::shared_ptr<Process>>;
Guests guests_among(std::span<const ProcessId> ids);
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
