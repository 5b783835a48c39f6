#include "mpi/coll/node/board.hpp"

#include "mpi/base/error.hpp"
#include "mpi/base/spinner.hpp"
#include "transport/processes.hpp"

namespace skua::coll::node {

Board::Board(transport::shm::Mapping memory, std::span<const ProcessId> processes, int rank)
    : memory_(std::move(memory)),
      rank_(rank),
      ranks_(static_cast<int>(processes.size())),
      part_bytes_(part_bytes(ranks_)),
      step_limit_(step_limit(ranks_)) {
  for (int other = 0; other < ranks_; ++other) {
    members_.push_back(&transport::process(processes[other]).neighbour());
    if (other != rank) alarms_.push_back(&member(other).mailbox().alarm);
  }
}

void Board::withdraw() {
  flags(rank_).has_withdrawn = true;
  for (int rank = 0; rank < ranks_; ++rank) {
    for (Spinner spinner; rank != rank_ && flags(rank).is_storing && member(rank).is_alive();)
      spinner.pause();
  }
}

void Board::fail_out_of_step() {
  fail(ErrorClass::truncate,
       "the ranks are out of step, as when only some have had data in a collective; mpirun --check tells "
       "more");
}

bool Board::has_any_withdrawn() const {
  for (int rank = 0; rank < ranks_; ++rank) {
    if (flags(rank).has_withdrawn) return true;
  }
  return false;
}

std::uint64_t Board::count_retired() {
  std::uint64_t oldest = UINT64_MAX;
  for (int rank = 0; rank < ranks_; ++rank)
    oldest = std::min(oldest, flags(rank).retired.load(std::memory_order_acquire));
  return retired_by_all_ = oldest;
}

}  // namespace skua::coll::node
