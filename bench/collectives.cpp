// The size is that of one rank's block. The ranks take turns as the root, since a fixed root would run ahead
// of the others and hide the latency.

#include <mpi.h>

#include <climits>
#include <cmath>
#include <tuple>
#include <vector>

#include "cases.hpp"
#include "forms.hpp"

namespace bench {
namespace {

std::size_t own_block(const Trial& trial) { return static_cast<std::size_t>(trial.rank()) * trial.doubles(); }

// Values grow linearly with their origin, so their sum over the first ranks is that of an arithmetic series.
Values sum_over(int ranks, std::size_t first = 0) {
  const double start = (values_of(0)(first) + values_of(ranks - 1)(first)) * ranks / 2;
  return [=](std::size_t index) { return start + ranks * static_cast<double>(index); };
}

// From each rank in turn, beginning with `origin`, the block of its values that starts at `first`.
Values blocks_from(int origin, const Trial& trial, std::size_t first) {
  return [=, length = static_cast<std::size_t>(trial.doubles())](std::size_t index) {
    return values_of(origin + static_cast<int>(index / length))(first + index % length);
  };
}

Transfer transfer(Trial& trial, int blocks_out, Values expected, int blocks_in) {
  return {trial, trial.source(values_of(trial.rank()), blocks_out),
          trial.target(std::move(expected), blocks_in), EqualBlocks(trial, trial.size())};
}

Transfer gathering(Trial& trial) { return transfer(trial, 1, blocks_from(0, trial, 0), trial.size()); }
Transfer scattering(Trial& trial) {
  return transfer(trial, trial.size(), blocks_from(trial.size() - 1, trial, own_block(trial)), 1);
}
Transfer transposing(Trial& trial) {
  return transfer(trial, trial.size(), blocks_from(0, trial, own_block(trial)), trial.size());
}

// The arguments of a sum. `count` is a number of doubles, or an array of them.
auto summing(Trial& trial, int blocks_out, Buffer& in, auto count) {
  return [&, count, &out = trial.source(values_of(trial.rank()), blocks_out)](int) {
    return std::tuple(trial.outgoing(out), in.data(), count, MPI_DOUBLE, MPI_SUM);
  };
}
auto summing(Trial& trial, int ranks) {
  return summing(trial, 1, trial.target(sum_over(ranks)), trial.doubles());
}
auto summing_blocks(Trial& trial, auto count) {
  return summing(trial, trial.size(), trial.target(sum_over(trial.size(), own_block(trial))), count);
}

template <auto... forms>
double rooted(Trial& trial, auto arguments) {
  return time_collective<forms...>(
      trial, trial.size(), [&](int root) { return std::tuple_cat(arguments(root), std::tuple(root)); });
}

template <auto... forms>
double rootless(Trial& trial, auto arguments) {
  return time_collective<forms...>(trial, 1, arguments);
}

double barrier(Trial& trial) {
  return rootless<MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init>(trial, [](int) { return std::tuple(); });
}

double bcast(Trial& trial) {
  const int last_other_root = trial.size() - (trial.rank() == trial.size() - 1 ? 2 : 1);
  Buffer& out = trial.source(values_of(trial.rank()));
  void* const in = trial.size() > 1 ? trial.target(values_of(last_other_root)).data() : nullptr;
  return rooted<MPI_Bcast, MPI_Ibcast, MPI_Bcast_init>(trial, [&](int root) {
    return std::tuple(root == trial.rank() ? trial.outgoing(out) : in, trial.bytes(), MPI_BYTE);
  });
}

double gather(Trial& trial) {
  return rooted<MPI_Gather, MPI_Igather, MPI_Gather_init>(trial, gathering(trial).plain());
}
double gatherv(Trial& trial) {
  return rooted<MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init>(trial, gathering(trial).varied_in());
}
double scatter(Trial& trial) {
  return rooted<MPI_Scatter, MPI_Iscatter, MPI_Scatter_init>(trial, scattering(trial).plain());
}
double scatterv(Trial& trial) {
  return rooted<MPI_Scatterv, MPI_Iscatterv, MPI_Scatterv_init>(trial, scattering(trial).varied_out());
}
double allgather(Trial& trial) {
  return rootless<MPI_Allgather, MPI_Iallgather, MPI_Allgather_init>(trial, gathering(trial).plain());
}
double allgatherv(Trial& trial) {
  return rootless<MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init>(trial, gathering(trial).varied_in());
}
double alltoall(Trial& trial) {
  return rootless<MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init>(trial, transposing(trial).plain());
}
double alltoallv(Trial& trial) {
  return rootless<MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init>(trial, transposing(trial).varied());
}
double alltoallw(Trial& trial) {
  if (MPI_Aint{trial.bytes()} * (trial.size() - 1) > INT_MAX) return NAN;
  const Transfer buffers = transposing(trial);
  const std::vector<int> addresses(buffers.blocks.addresses.begin(), buffers.blocks.addresses.end());
  return rootless<MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init>(trial, buffers.typed(addresses.data()));
}

double reduce(Trial& trial) {
  return rooted<MPI_Reduce, MPI_Ireduce, MPI_Reduce_init>(trial, summing(trial, trial.size()));
}
double allreduce(Trial& trial) {
  return rootless<MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init>(trial, summing(trial, trial.size()));
}
double reduce_scatter_block(Trial& trial) {
  return rootless<MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init>(
      trial, summing_blocks(trial, trial.doubles()));
}
double reduce_scatter(Trial& trial) {
  const std::vector<int> counts(trial.size(), trial.doubles());
  return rootless<MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_Reduce_scatter_init>(
      trial, summing_blocks(trial, counts.data()));
}
double scan(Trial& trial) {
  return rootless<MPI_Scan, MPI_Iscan, MPI_Scan_init>(trial, summing(trial, trial.rank() + 1));
}
double exscan(Trial& trial) {
  // Rank 0's result is undefined, so it goes to a buffer that is not checked.
  Buffer& in = trial.rank() == 0 ? trial.source(values_of(0)) : trial.target(sum_over(trial.rank()));
  return rootless<MPI_Exscan, MPI_Iexscan, MPI_Exscan_init>(trial, summing(trial, 1, in, trial.doubles()));
}

constexpr Case cases[] = {
    {"barrier", barrier, Sized::no, "MPI_Barrier"},
    {"bcast", bcast, Sized::bytes, "MPI_Bcast, each rank the root in turn"},
    {"gather", gather, Sized::doubles, "MPI_Gather; the size is that of one block"},
    {"gatherv", gatherv, Sized::doubles, "MPI_Gatherv, with equal blocks"},
    {"scatter", scatter, Sized::doubles, "MPI_Scatter"},
    {"scatterv", scatterv, Sized::doubles, "MPI_Scatterv"},
    {"allgather", allgather, Sized::doubles, "MPI_Allgather"},
    {"allgatherv", allgatherv, Sized::doubles, "MPI_Allgatherv"},
    {"alltoall", alltoall, Sized::doubles, "MPI_Alltoall"},
    {"alltoallv", alltoallv, Sized::doubles, "MPI_Alltoallv"},
    {"alltoallw", alltoallw, Sized::doubles, "MPI_Alltoallw"},
    {"reduce", reduce, Sized::doubles, "MPI_Reduce, a sum of doubles"},
    {"allreduce", allreduce, Sized::doubles, "MPI_Allreduce"},
    {"reduce-scatter-block", reduce_scatter_block, Sized::doubles, "MPI_Reduce_scatter_block"},
    {"reduce-scatter", reduce_scatter, Sized::doubles, "MPI_Reduce_scatter"},
    {"scan", scan, Sized::doubles, "MPI_Scan"},
    {"exscan", exscan, Sized::doubles, "MPI_Exscan"},
};

}  // namespace

const Cases collective_cases = cases;

}  // namespace bench
