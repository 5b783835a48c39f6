#include "pmix/launcher/head/roster.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "mpi/base/text.hpp"
#include "pmix/launcher/system/processes.hpp"

namespace skua::launcher {

std::optional<Failure> Roster::joined(int rank, int returns) {
  Rank& state = ranks_.at(rank);
  if (std::exchange(state.in_mpi, true)) return not_finalized(rank);
  // `returns` may count one whose news is still to come.
  state.program = std::max(state.program, ++state.joins - returns);
  latest_program_ = std::max(latest_program_, state.program);
  return find_deserter();
}

void Roster::became_tolerant(int rank) {
  tolerant_program_ = std::max(tolerant_program_, ranks_.at(rank).program);
}

void Roster::left(int rank) { ranks_.at(rank).in_mpi = false; }

std::optional<Failure> Roster::exited(int rank, int wait_status) {
  Rank& state = ranks_.at(rank);
  state.has_exited = true;
  if (!first_out_ || state.program < ranks_[*first_out_].program) first_out_ = rank;
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    return Failure{status_for_signal(signal),
                   concat(layout_.rank_text(rank), " was killed by ", signal_text(signal))};
  }
  if (const int status = WEXITSTATUS(wait_status); status != 0) {
    const bool finalized = state.joins > 0 && !state.in_mpi && !find_deserter();
    return Failure{status, concat(layout_.rank_text(rank), " exited with status ", status), !finalized};
  }
  return state.in_mpi ? not_finalized(rank) : find_deserter();
}

Failure Roster::not_finalized(int rank) const {
  return {1, layout_.rank_text(rank) + " exited without calling MPI_Finalize"};
}

std::optional<Failure> Roster::find_deserter() const {
  if (!first_out_ || ranks_[*first_out_].program == latest_program_) return std::nullopt;
  return Failure{1, concat(layout_.rank_text(*first_out_),
                           " exited without calling MPI_Init, where other ranks wait for it")};
}

}  // namespace skua::launcher
