#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

#include "trial.hpp"

namespace bench {

// Ranks work in pairs, 0 with 1, 2 with 3 and so on, and all pairs work at once.
struct Pair {
  explicit Pair(const Trial& trial)
      : rank(trial.rank()), partner((rank ^ 1) < trial.size() ? rank ^ 1 : MPI_PROC_NULL) {}

  bool leads() const { return rank % 2 == 0; }
  Values sent(int message = 0) const { return values_of(rank + message); }
  Values received(int message = 0) const {
    if (partner == MPI_PROC_NULL) return [](std::size_t) { return 0.0; };
    return values_of(partner + message);
  }

  // An empty message that one rank of the pair waits for.
  void signal() const { MPI_Send(nullptr, 0, MPI_BYTE, partner, 0, MPI_COMM_WORLD); }
  void await_signal() const { MPI_Recv(nullptr, 0, MPI_BYTE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

  int rank;
  int partner;
};

// A buffer for each message: sources on the rank that leads, targets on its partner.
inline std::vector<Buffer*> one_way_buffers(Trial& trial, const Pair& pair, int messages) {
  std::vector<Buffer*> buffers(messages);
  for (int i = 0; i < messages; ++i) {
    buffers[i] = pair.leads() ? &trial.source(pair.sent(i)) : &trial.target(pair.received(i));
  }
  return buffers;
}

// One way, by MPI_Send and MPI_Recv.
double time_ping_pong(Trial& trial, Buffer& out, Buffer& in, int count, MPI_Datatype type);

// How many messages a stream has in flight.
inline int stream_window(const Trial& trial) {
  constexpr int widest = 64;
  constexpr int narrowest = 2;
  constexpr int window_bytes = 64 << 20;
  return std::clamp(window_bytes / std::max(trial.bytes(), 1), narrowest, widest);
}

}  // namespace bench
