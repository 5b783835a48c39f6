#pragma once

#include <mpi.h>

#include <tuple>
#include <vector>

#include "trial.hpp"

namespace bench {

// Times a collective in the trial's form. An iteration has `turns` calls, and arguments(turn) gives those
// that the three forms share. It is called anew for each call, which lets it refresh the source.
template <auto blocking, auto nonblocking, auto persistent, class Arguments>
double time_collective(Trial& trial, int turns, Arguments arguments, MPI_Comm comm = MPI_COMM_WORLD) {
  const auto call = [&](auto function, int turn, auto... last) {
    std::apply([&](auto... first) { function(first..., comm, last...); }, arguments(turn));
  };
  const auto time_turns = [&](auto take) {
    return trial.time(turns, [&] {
      for (int turn = 0; turn < turns; ++turn) take(turn);
    });
  };
  if (trial.form() == Form::blocking) return time_turns([&](int turn) { call(blocking, turn); });

  std::vector<MPI_Request> requests(turns, MPI_REQUEST_NULL);
  if (trial.form() == Form::nonblocking) {
    return time_turns([&](int turn) {
      call(nonblocking, turn, &requests[turn]);
      MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
    });
  }

  for (int turn = 0; turn < turns; ++turn) call(persistent, turn, MPI_INFO_NULL, &requests[turn]);
  const double time = time_turns([&](int turn) {
    arguments(turn);
    MPI_Start(&requests[turn]);
    MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
  });
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  return time;
}

// The arrays that make a v or w variant move what the plain collective does: equal blocks, end to end.
struct EqualBlocks {
  EqualBlocks(const Trial& trial, int blocks) : counts(blocks, trial.doubles()), types(blocks, MPI_DOUBLE) {
    for (MPI_Aint block = 0; block < blocks; ++block) {
      starts.push_back(static_cast<int>(block * trial.doubles()));
      addresses.push_back(block * trial.bytes());
    }
  }

  std::vector<int> counts;
  std::vector<MPI_Datatype> types;
  // In doubles, and in bytes.
  std::vector<int> starts;
  std::vector<MPI_Aint> addresses;
};

// The buffers of a collective that moves blocks of doubles. Each method gives time_collective the
// arguments of one variant.
struct Transfer {
  auto plain() const {
    return [this](int) {
      return std::tuple(trial.outgoing(out), trial.doubles(), MPI_DOUBLE, in.data(), trial.doubles(),
                        MPI_DOUBLE);
    };
  }
  auto varied_in() const {
    return [this](int) {
      return std::tuple(trial.outgoing(out), trial.doubles(), MPI_DOUBLE, in.data(), blocks.counts.data(),
                        blocks.starts.data(), MPI_DOUBLE);
    };
  }
  auto varied_out() const {
    return [this](int) {
      return std::tuple(trial.outgoing(out), blocks.counts.data(), blocks.starts.data(), MPI_DOUBLE,
                        in.data(), trial.doubles(), MPI_DOUBLE);
    };
  }
  template <class Place, class Types>
  auto both_ways(const Place* places, Types types) const {
    return [=, this](int) {
      return std::tuple(trial.outgoing(out), blocks.counts.data(), places, types, in.data(),
                        blocks.counts.data(), places, types);
    };
  }
  auto varied() const { return both_ways(blocks.starts.data(), MPI_DOUBLE); }
  auto typed(const auto* addresses) const { return both_ways(addresses, blocks.types.data()); }

  const Trial& trial;
  Buffer& out;
  Buffer& in;
  EqualBlocks blocks;
};

}  // namespace bench
