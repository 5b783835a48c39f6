#include <mpi.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "cases.hpp"

namespace bench {
namespace {

// Times make(&comm) and MPI_Comm_free. Throws unless the communicator works, and has this rank and size.
template <class Make>
double time_creation(Trial& trial, int right_rank, int right_size, Make make) {
  MPI_Comm comm = MPI_COMM_NULL;
  const double time = trial.time(1, [&] {
    make(&comm);
    MPI_Comm_free(&comm);
  });

  make(&comm);
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  const int size = count_ranks(comm);
  MPI_Comm_free(&comm);
  if (rank != right_rank || size != right_size) {
    throw std::runtime_error("this rank became " + std::to_string(rank) + " of " + std::to_string(size));
  }
  return time;
}

template <class Make>
double time_copy_of_world(Trial& trial, Make make) {
  return time_creation(trial, trial.rank(), trial.size(), make);
}

double duplicate(Trial& trial) {
  return time_copy_of_world(trial, [](MPI_Comm* comm) { MPI_Comm_dup(MPI_COMM_WORLD, comm); });
}

double duplicate_and_use(Trial& trial) {
  return time_copy_of_world(trial, [](MPI_Comm* comm) {
    MPI_Comm_dup(MPI_COMM_WORLD, comm);
    count_ranks(*comm);
  });
}

double create(Trial& trial) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group reversed = MPI_GROUP_NULL;
  int downward[][3] = {{trial.size() - 1, 0, -1}};
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_range_incl(world, 1, downward, &reversed);
  const double time = time_creation(trial, trial.size() - 1 - trial.rank(), trial.size(),
                                    [&](MPI_Comm* comm) { MPI_Comm_create(MPI_COMM_WORLD, reversed, comm); });
  MPI_Group_free(&reversed);
  MPI_Group_free(&world);
  return time;
}

double split(Trial& trial) {
  const int parity = trial.rank() % 2;
  return time_creation(trial, trial.rank() / 2, (trial.size() + 1 - parity) / 2,
                       [&](MPI_Comm* comm) { MPI_Comm_split(MPI_COMM_WORLD, parity, trial.rank(), comm); });
}

double split_type(Trial& trial) {
  // The ranks that share this one's host name are those that it should get.
  std::vector<char> names(static_cast<std::size_t>(trial.size()) * MPI_MAX_PROCESSOR_NAME);
  const auto name_of = [&](long rank) { return &names[rank * MPI_MAX_PROCESSOR_NAME]; };
  int length = 0;
  MPI_Get_processor_name(name_of(trial.rank()), &length);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names.data(), MPI_MAX_PROCESSOR_NAME, MPI_CHAR, MPI_COMM_WORLD);
  int before = 0;
  int here = 0;
  for (int rank = 0; rank < trial.size(); ++rank) {
    if (rank == trial.rank()) before = here;
    if (std::string(name_of(rank)) == name_of(trial.rank())) ++here;
  }
  return time_creation(trial, before, here, [](MPI_Comm* comm) {
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, comm);
  });
}

double cartesian(Trial& trial) {
  int dims[2] = {};
  const int periodic[2] = {1, 1};
  MPI_Dims_create(trial.size(), 2, dims);
  return time_copy_of_world(
      trial, [&](MPI_Comm* comm) { MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periodic, 0, comm); });
}

double graph(Trial& trial) {
  const int before = (trial.rank() + trial.size() - 1) % trial.size();
  const int after = (trial.rank() + 1) % trial.size();
  const int weight = 1;
  return time_copy_of_world(trial, [&](MPI_Comm* comm) {
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &before, &weight, 1, &after, &weight, MPI_INFO_NULL, 0,
                                   comm);
  });
}

double many_at_once(Trial& trial) {
  std::vector<MPI_Comm> comms(100L * trial.factor());
  return trial.time(static_cast<int>(comms.size()), [&] {
    for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (const MPI_Comm comm : comms) count_ranks(comm);
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  });
}

constexpr Case cases[] = {
    {"dup", duplicate, Sized::no, "MPI_Comm_dup and MPI_Comm_free"},
    {"dup-and-use", duplicate_and_use, Sized::no, "the same with an allreduce between them"},
    {"create", create, Sized::no, "MPI_Comm_create, with the ranks in reverse"},
    {"split", split, Sized::no, "MPI_Comm_split into odd and even ranks"},
    {"split-type", split_type, Sized::no, "MPI_Comm_split_type by shared memory"},
    {"cart", cartesian, Sized::no, "MPI_Cart_create of a torus"},
    {"dist-graph", graph, Sized::no, "MPI_Dist_graph_create_adjacent of a ring"},
    {"many-communicators", many_at_once, Sized::factor, "dup-and-use with 100 alive at once, for each"},
};

}  // namespace

const Cases communicator_cases = cases;

}  // namespace bench
