#pragma once

#include <optional>
#include <string>
#include <vector>

namespace skua::launcher {

// Why a job has failed.
struct Failure {
  int status = 1;
  // Empty if there is nothing to tell.
  std::string message;
  // False if no rank depends on the failed one any more, so that the others may finish their work.
  bool ends_job = true;
};

// Follows each rank through MPI_Init, MPI_Finalize and its exit, and judges what it sees. A rank may be a
// script that runs several MPI programs, one after the other.
class Roster {
 public:
  explicit Roster(int size) : ranks_(size) {}

  std::optional<Failure> joined(int rank);
  void left(int rank);
  // `wait_status` is as waitpid gives it.
  std::optional<Failure> exited(int rank, int wait_status);

 private:
  struct Rank {
    int joins = 0;
    bool in_mpi = false;
  };

  std::optional<Failure> find_deserter() const;

  std::vector<Rank> ranks_;
  int most_joins_ = 0;
  // Of the ranks that have exited, the one that joined least often.
  std::optional<int> first_out_;
};

}  // namespace skua::launcher
