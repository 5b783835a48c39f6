#include <mpi.h>

#include <stdexcept>

#include "cases.hpp"

namespace bench {
namespace {

double split_and_free(Trial& trial) {
  const auto split_by_parity = [&] {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, trial.rank() % 2, trial.rank(), &half);
    return half;
  };
  const double time = trial.time(1, [&] {
    MPI_Comm half = split_by_parity();
    MPI_Comm_free(&half);
  });

  MPI_Comm half = split_by_parity();
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(half, &rank);
  MPI_Comm_size(half, &size);
  MPI_Comm_free(&half);
  if (rank != trial.rank() / 2 || size != (trial.size() + 1 - trial.rank() % 2) / 2) {
    throw std::runtime_error("the split made this rank " + std::to_string(rank) + " of " +
                             std::to_string(size));
  }
  return time;
}

constexpr Case cases[] = {
    {"split", split_and_free, Sized::no, "MPI_Comm_split into odd and even ranks, and MPI_Comm_free"},
};

}  // namespace

const Cases communicator_cases = cases;

}  // namespace bench
