#pragma once

#include <cstdint>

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
};

class Process {
 public:
  explicit Process(const Card& card) : card_(card), neighbour_(card.contact) {}

  const Card& card() const { return card_; }
  // A hash that stands for this process everywhere.
  std::uint64_t name() const;
  bool is_on_this_node() const;
  // For a process on this node.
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

// The job's ranks on this node, and the CPUs that they may run on between them.
struct NodeLoad {
  int processes = 1;
  int cpus = 1;

  bool is_oversubscribed() const { return processes > cpus; }
};
const NodeLoad& node_load();

}  // namespace skua::transport
