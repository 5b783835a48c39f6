// Ping-pong of a partitioned message. The size is that of the whole message.

#include <mpi.h>

#include <cmath>
#include <numeric>

#include "cases.hpp"
#include "pair.hpp"

namespace bench {
namespace {

template <class MarkReady>
double ping_pong(Trial& trial, int most_partitions, MarkReady mark_ready) {
  // Not every MPI takes MPI_PROC_NULL here.
  if (trial.size() % 2 != 0) return NAN;
  const Pair pair(trial);
  Buffer& out = trial.source(pair.sent());
  Buffer& in = trial.target(pair.received());
  const int partitions = std::gcd(trial.bytes(), most_partitions);
  const int count = trial.bytes() / partitions;
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Request receiving = MPI_REQUEST_NULL;
  MPI_Psend_init(out.data(), partitions, count, MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &sending);
  MPI_Precv_init(in.data(), partitions, count, MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &receiving);
  const auto send = [&] {
    trial.outgoing(out);
    MPI_Start(&sending);
    mark_ready(partitions, sending);
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
  };
  const double time = trial.time(2, [&] {
    MPI_Start(&receiving);
    if (pair.leads()) send();
    MPI_Wait(&receiving, MPI_STATUS_IGNORE);
    if (!pair.leads()) send();
  });
  MPI_Request_free(&sending);
  MPI_Request_free(&receiving);
  return time;
}

template <int most_partitions>
double one_by_one(Trial& trial) {
  return ping_pong(trial, most_partitions, [](int partitions, MPI_Request request) {
    for (int partition = 0; partition < partitions; ++partition) MPI_Pready(partition, request);
  });
}

double all_at_once(Trial& trial) {
  return ping_pong(trial, 8,
                   [](int partitions, MPI_Request request) { MPI_Pready_range(0, partitions - 1, request); });
}

constexpr Case cases[] = {
    {"partitioned-8", one_by_one<8>, Sized::bytes, "up to 8 partitions marked one by one, one way"},
    {"partitioned-256", one_by_one<256>, Sized::bytes, "the same with up to 256"},
    {"partitioned-range", all_at_once, Sized::bytes, "up to 8 marked by one MPI_Pready_range, one way"},
};

}  // namespace

const Cases partitioned_cases = cases;

}  // namespace bench
