#include "mpi/coll/node/board.hpp"

#include "transport/processes.hpp"

namespace skua::coll::node {

Board::Board(transport::shm::Mapping memory, std::span<const ProcessId> processes, int rank)
    : memory_(std::move(memory)),
      rank_(rank),
      ranks_(static_cast<int>(processes.size())),
      part_bytes_(part_bytes(ranks_)),
      step_limit_(step_limit(ranks_)) {
  for (int other = 0; other < ranks_; ++other) {
    if (other != rank) alarms_.push_back(&transport::process(processes[other]).neighbour().mailbox().alarm);
  }
}

std::uint64_t Board::count_retired() {
  std::uint64_t oldest = UINT64_MAX;
  for (int rank = 0; rank < ranks_; ++rank)
    oldest = std::min(oldest, retired(rank).load(std::memory_order_acquire));
  return retired_by_all_ = oldest;
}

}  // namespace skua::coll::node
