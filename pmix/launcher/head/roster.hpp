#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pmix/launcher/failure.hpp"
#include "pmix/launcher/placement/layout.hpp"

namespace skua::launcher {

// Follows each rank through MPI_Init, MPI_Finalize and its exit, and judges what it sees. A rank may be a
// script that runs several MPI programs, one after the other.
class Roster {
 public:
  explicit Roster(const Layout& layout) : layout_(layout), ranks_(layout.size()) {}

  // `returns` is as in pmix::RankStatus.
  std::optional<Failure> joined(int rank, int returns);
  void became_tolerant(int rank);
  void left(int rank);
  // `wait_status` is as waitpid gives it.
  std::optional<Failure> exited(int rank, int wait_status);
  bool has_exited(int rank) const { return ranks_.at(rank).has_exited; }
  bool is_in_mpi(int rank) const { return ranks_.at(rank).in_mpi; }
  bool has_been_tolerant() const { return tolerant_program_ > 0; }
  // False again while the next program is in MPI_Init, which cannot go on without a rank.
  bool is_tolerant() const { return has_been_tolerant() && tolerant_program_ == latest_program_; }

 private:
  struct Rank {
    int joins = 0;
    // The one that it runs or ran last, counted from 1.
    int program = 0;
    bool in_mpi = false;
    bool has_exited = false;
  };

  Failure not_finalized(int rank) const;
  // A rank that has exited without starting a program that another has started.
  std::optional<Failure> find_deserter() const;

  const Layout& layout_;
  std::vector<Rank> ranks_;
  int latest_program_ = 0;
  int tolerant_program_ = 0;
  // Of the ranks that have exited, the one that ran the fewest programs.
  std::optional<int> first_out_;
};

}  // namespace skua::launcher
