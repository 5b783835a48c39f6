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

  std::optional<Failure> joined(int rank);
  void left(int rank);
  // `wait_status` is as waitpid gives it.
  std::optional<Failure> exited(int rank, int wait_status);
  // A rank that has exited without joining as often as another.
  std::optional<Failure> find_deserter() const;
  bool has_exited(int rank) const { return ranks_.at(rank).has_exited; }
  bool is_in_mpi(int rank) const { return ranks_.at(rank).in_mpi; }

 private:
  struct Rank {
    int joins = 0;
    bool in_mpi = false;
    bool has_exited = false;
  };

  Failure not_finalized(int rank) const;

  const Layout& layout_;
  std::vector<Rank> ranks_;
  int most_joins_ = 0;
  // Of the ranks that have exited, the one that joined least often.
  std::optional<int> first_out_;
};

}  // namespace skua::launcher
