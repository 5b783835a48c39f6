// The ranks form a torus of two dimensions, so each has four neighbours however few they are.

#include <mpi.h>

#include <array>

#include "cases.hpp"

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
  static Buffer& source(Trial& trial, int blocks) {
    return trial.source(
        [own = values_of(trial.rank()), length = trial.doubles()](std::size_t i) { return own(i % length); },
        blocks);
  }
  Buffer& target(Trial& trial) const {
    std::array<Values, degree> blocks;
    for (int block = 0; block < degree; ++block) blocks[block] = values_of(neighbours_[block]);
    return trial.target(
        [blocks, length = trial.doubles()](std::size_t i) { return blocks[i / length](i % length); }, degree);
  }

  MPI_Comm comm = MPI_COMM_NULL;

 private:
  int neighbours_[degree] = {};
};

// `call` takes the arguments of MPI_Neighbor_alltoall.
template <class Call>
double time_exchange(Trial& trial, int blocks_sent, Call call) {
  const Torus torus(trial);
  Buffer& out = Torus::source(trial, blocks_sent);
  Buffer& in = torus.target(trial);
  const int count = trial.doubles();
  return trial.time(
      1, [&] { call(trial.outgoing(out), count, MPI_DOUBLE, in.data(), count, MPI_DOUBLE, torus.comm); });
}

double allgather(Trial& trial) { return time_exchange(trial, 1, MPI_Neighbor_allgather); }
double alltoall(Trial& trial) { return time_exchange(trial, degree, MPI_Neighbor_alltoall); }

double nonblocking_alltoall(Trial& trial) {
  return time_exchange(trial, degree, [](auto... arguments) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ineighbor_alltoall(arguments..., &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
}

double persistent_alltoall(Trial& trial) {
  const Torus torus(trial);
  Buffer& out = Torus::source(trial, degree);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Neighbor_alltoall_init(out.data(), trial.doubles(), MPI_DOUBLE, torus.target(trial).data(),
                             trial.doubles(), MPI_DOUBLE, torus.comm, MPI_INFO_NULL, &request);
  const double time = trial.time(1, [&] {
    trial.outgoing(out);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  MPI_Request_free(&request);
  return time;
}

constexpr Case cases[] = {
    {"neighbour-allgather", allgather, Sized::doubles, "one message to the four neighbours in a torus"},
    {"neighbour-alltoall", alltoall, Sized::doubles, "a message for each of the four"},
    {"neighbour-nonblocking", nonblocking_alltoall, Sized::doubles, "the same with MPI_Ineighbor_alltoall"},
    {"neighbour-persistent", persistent_alltoall, Sized::doubles, "the same with MPI_Start"},
};

}  // namespace

const Cases neighbourhood_cases = cases;

}  // namespace bench
