// The ranks form a torus of two dimensions, so each has four neighbours however few they are.

#include <mpi.h>

#include <array>
#include <functional>

#include "cases.hpp"
#include "forms.hpp"

namespace bench {
namespace {

constexpr int degree = 4;

class Torus {
 public:
  explicit Torus(const Trial& trial) {
    int dims[2] = {};
    const int periodic[2] = {1, 1};
    MPI_Dims_create(trial.size(), 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periodic, 0, &comm);
    for (int axis = 0; axis < 2; ++axis)
      MPI_Cart_shift(comm, axis, 1, &neighbours_[2 * axis], &neighbours_[2 * axis + 1]);
  }
  Torus(const Torus&) = delete;
  Torus& operator=(const Torus&) = delete;
  ~Torus() { MPI_Comm_free(&comm); }

  // All blocks that a rank sends are alike, because MPIs disagree on the order of two from one neighbour.
  Transfer transfer(Trial& trial, int blocks_out) const {
    const std::size_t length = trial.doubles();
    const auto sent = [length, own = values_of(trial.rank())](std::size_t i) { return own(i % length); };
    std::array<Values, degree> blocks;
    for (int block = 0; block < degree; ++block) blocks[block] = values_of(neighbours_[block]);
    const auto received = [length, blocks](std::size_t i) { return blocks[i / length](i % length); };
    return {trial, trial.source(sent, blocks_out), trial.target(received, degree),
            EqualBlocks(trial, degree)};
  }

  MPI_Comm comm = MPI_COMM_NULL;

 private:
  int neighbours_[degree] = {};
};

template <auto... forms>
double on_torus(Trial& trial, int blocks_out, auto variant) {
  const Torus torus(trial);
  return time_collective<forms...>(trial, 1, std::invoke(variant, torus.transfer(trial, blocks_out)),
                                   torus.comm);
}

double allgather(Trial& trial) {
  return on_torus<MPI_Neighbor_allgather, MPI_Ineighbor_allgather, MPI_Neighbor_allgather_init>(
      trial, 1, &Transfer::plain);
}
double allgatherv(Trial& trial) {
  return on_torus<MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, MPI_Neighbor_allgatherv_init>(
      trial, 1, &Transfer::varied_in);
}
double alltoall(Trial& trial) {
  return on_torus<MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, MPI_Neighbor_alltoall_init>(
      trial, degree, &Transfer::plain);
}
double alltoallv(Trial& trial) {
  return on_torus<MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, MPI_Neighbor_alltoallv_init>(
      trial, degree, &Transfer::varied);
}
double alltoallw(Trial& trial) {
  return on_torus<MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, MPI_Neighbor_alltoallw_init>(
      trial, degree, [](const Transfer& buffers) { return buffers.typed(buffers.blocks.addresses.data()); });
}

constexpr Case cases[] = {
    {"neighbour-allgather", allgather, Sized::doubles, "one message to the four neighbours in a torus"},
    {"neighbour-allgatherv", allgatherv, Sized::doubles, "the same with MPI_Neighbor_allgatherv"},
    {"neighbour-alltoall", alltoall, Sized::doubles, "a message for each of the four"},
    {"neighbour-alltoallv", alltoallv, Sized::doubles, "the same with MPI_Neighbor_alltoallv"},
    {"neighbour-alltoallw", alltoallw, Sized::doubles, "the same with MPI_Neighbor_alltoallw"},
};

}  // namespace

const Cases neighbourhood_cases = cases;

}  // namespace bench
