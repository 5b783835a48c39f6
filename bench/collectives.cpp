#include <mpi.h>

#include <tuple>
#include <vector>

#include "cases.hpp"

namespace bench {
namespace {

// Values grow linearly with their origin, so their sum over the ranks is that of an arithmetic series.
Values sum_over_ranks(const Trial& trial) {
  const double size = trial.size();
  const double first = (values_of(0)(0) + values_of(trial.size() - 1)(0)) * size / 2;
  return [=](std::size_t index) { return first + size * static_cast<double>(index); };
}

// From each rank in turn, the block of its values that starts at `first`.
Values block_from_each_rank(const Trial& trial, std::size_t first) {
  return [first, length = static_cast<std::size_t>(trial.doubles())](std::size_t index) {
    return values_of(static_cast<int>(index / length))(first + index % length);
  };
}

enum class Form { blocking, nonblocking, persistent };

// Times a collective in one of its forms. An iteration has `turns` calls, and arguments(turn) gives those
// that the three forms share. It is called anew for each call, which lets it refresh the source.
template <Form form, auto blocking, auto nonblocking, auto persistent, class Arguments>
double time_collective(Trial& trial, int turns, Arguments arguments) {
  const auto call = [&](auto function, int turn, auto... last) {
    std::apply(function, std::tuple_cat(arguments(turn), std::tuple(MPI_COMM_WORLD, last...)));
  };
  std::vector<MPI_Request> requests(turns, MPI_REQUEST_NULL);
  if constexpr (form == Form::persistent) {
    for (int turn = 0; turn < turns; ++turn) call(persistent, turn, MPI_INFO_NULL, &requests[turn]);
  }
  const double time = trial.time(turns, [&] {
    for (int turn = 0; turn < turns; ++turn) {
      if constexpr (form == Form::blocking) {
        call(blocking, turn);
      } else if constexpr (form == Form::nonblocking) {
        call(nonblocking, turn, &requests[turn]);
        MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
      } else {
        arguments(turn);
        MPI_Start(&requests[turn]);
        MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
      }
    }
  });
  if constexpr (form == Form::persistent) {
    for (MPI_Request& request : requests) MPI_Request_free(&request);
  }
  return time;
}

template <Form form>
double barrier(Trial& trial) {
  return time_collective<form, MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init>(trial, 1,
                                                                            [](int) { return std::tuple(); });
}

// The ranks take turns as the root, since a fixed root would run ahead of the others and hide the latency.
template <Form form>
double bcast(Trial& trial) {
  const int last_other_root = trial.size() - (trial.rank() == trial.size() - 1 ? 2 : 1);
  Buffer& out = trial.source(values_of(trial.rank()));
  void* const in = trial.size() > 1 ? trial.target(values_of(last_other_root)).data() : nullptr;
  return time_collective<form, MPI_Bcast, MPI_Ibcast, MPI_Bcast_init>(trial, trial.size(), [&](int root) {
    return std::tuple(root == trial.rank() ? trial.outgoing(out) : in, trial.bytes(), MPI_BYTE, root);
  });
}

template <Form form>
double reduce(Trial& trial) {
  Buffer& out = trial.source(values_of(trial.rank()));
  Buffer& in = trial.target(sum_over_ranks(trial));
  return time_collective<form, MPI_Reduce, MPI_Ireduce, MPI_Reduce_init>(trial, trial.size(), [&](int root) {
    return std::tuple(trial.outgoing(out), in.data(), trial.doubles(), MPI_DOUBLE, MPI_SUM, root);
  });
}

template <Form form>
double allreduce(Trial& trial) {
  Buffer& out = trial.source(values_of(trial.rank()));
  Buffer& in = trial.target(sum_over_ranks(trial));
  return time_collective<form, MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init>(trial, 1, [&](int) {
    return std::tuple(trial.outgoing(out), in.data(), trial.doubles(), MPI_DOUBLE, MPI_SUM);
  });
}

auto block_arguments(Trial& trial, Buffer& out, Buffer& in) {
  return [&](int) {
    return std::tuple(trial.outgoing(out), trial.doubles(), MPI_DOUBLE, in.data(), trial.doubles(),
                      MPI_DOUBLE);
  };
}

template <Form form>
double allgather(Trial& trial) {
  Buffer& out = trial.source(values_of(trial.rank()));
  Buffer& in = trial.target(block_from_each_rank(trial, 0), trial.size());
  return time_collective<form, MPI_Allgather, MPI_Iallgather, MPI_Allgather_init>(
      trial, 1, block_arguments(trial, out, in));
}

template <Form form>
double alltoall(Trial& trial) {
  const std::size_t own_block = static_cast<std::size_t>(trial.rank()) * trial.doubles();
  Buffer& out = trial.source(values_of(trial.rank()), trial.size());
  Buffer& in = trial.target(block_from_each_rank(trial, own_block), trial.size());
  return time_collective<form, MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init>(
      trial, 1, block_arguments(trial, out, in));
}

using enum Form;

constexpr Case cases[] = {
    {"barrier", barrier<blocking>, Sized::no, "MPI_Barrier"},
    {"barrier-nonblocking", barrier<nonblocking>, Sized::no, "MPI_Ibarrier"},
    {"barrier-persistent", barrier<persistent>, Sized::no, "MPI_Barrier_init"},
    {"bcast", bcast<blocking>, Sized::bytes, "MPI_Bcast, each rank the root in turn"},
    {"bcast-nonblocking", bcast<nonblocking>, Sized::bytes, "MPI_Ibcast, likewise"},
    {"bcast-persistent", bcast<persistent>, Sized::bytes, "MPI_Bcast_init, likewise"},
    {"allreduce", allreduce<blocking>, Sized::doubles, "MPI_Allreduce, a sum of doubles"},
    {"allreduce-nonblocking", allreduce<nonblocking>, Sized::doubles, "MPI_Iallreduce, likewise"},
    {"allreduce-persistent", allreduce<persistent>, Sized::doubles, "MPI_Allreduce_init, likewise"},
    {"reduce", reduce<blocking>, Sized::doubles, "MPI_Reduce, each rank the root in turn"},
    {"allgather", allgather<blocking>, Sized::doubles, "MPI_Allgather; the size is that of one block"},
    {"alltoall", alltoall<blocking>, Sized::doubles, "MPI_Alltoall; the size is that of one block"},
};

}  // namespace

const Cases collective_cases = cases;

}  // namespace bench
