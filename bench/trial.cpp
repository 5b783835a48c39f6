#include "trial.hpp"

#include <mpi.h>

#include <algorithm>
#include <ctime>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "floor.hpp"

namespace bench {
namespace {

constexpr std::size_t fewest_batches = 3;
// A slow operation gets fewer, once it has had this long.
constexpr double patience_seconds = 0.1;
// A batch is doubled until it takes this share of the time, which leaves room for 10 to 20 batches.
constexpr double batch_share = 0.05;

// Every rank gets the same answer, and so takes the same decisions from it.
double slowest_seconds(const std::function<void(long)>& batch, long iterations) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  batch(iterations);
  return maximum_over_ranks(now() - start);
}

}  // namespace

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double maximum_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

Trial::Trial(const Options& options, const Measurement& measurement)
    : options_(options), offset_(options.offset), form_(measurement.form) {
  const Sized sized = measurement.what->sized;
  if (sized != Sized::bytes) offset_ = round_up(offset_, sizeof(double));
  if (sized == Sized::factor) {
    factor_ = static_cast<int>(measurement.size);
  } else if (sized != Sized::no) {
    bytes_ = measurement.size;
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

Buffer& Trial::source(Values values, std::size_t blocks) {
  return sources_.emplace_back(*options_.memory, blocks * bytes_, std::move(values), offset_);
}

Buffer& Trial::target(Values expected, std::size_t blocks) {
  return targets_.emplace_back(*options_.memory, blocks * bytes_, std::move(expected), offset_);
}

double Trial::measure(const Batch& batch) {
  reset_buffers(1);
  is_timing_ = true;
  warm_up(batch);
  if (options_.seconds > 0) floors[0] = measure_floor();
  const double seconds = median_seconds(batch);
  if (options_.seconds > 0) floors[1] = measure_floor();
  is_timing_ = false;

  reset_buffers(2);
  batch(1);
  for (const Buffer& target : targets_) target.verify(2);
  return seconds;
}

// Pays for connections, page faults, and whatever an MPI does once it has seen a buffer a few times.
void Trial::warm_up(const Batch& batch) const {
  constexpr int most_runs = 10;
  // Enough for large buffers, without waiting on an MPI that is very slow at small ones.
  constexpr double seconds_per_byte = 4e-9;
  double most_seconds = patience_seconds;
  for (const auto* buffers : {&sources_, &targets_}) {
    for (const Buffer& buffer : *buffers)
      most_seconds += seconds_per_byte * static_cast<double>(buffer.bytes());
  }
  most_seconds = maximum_over_ranks(most_seconds);
  double spent = slowest_seconds(batch, 1);
  for (int run = 1; run < most_runs && options_.seconds > 0 && spent < most_seconds; ++run)
    spent += slowest_seconds(batch, 1);
}

double Trial::median_seconds(const Batch& batch) const {
  std::vector<double> samples;
  long iterations = 1;
  double spent = 0;
  while ((samples.size() < fewest_batches && spent < patience_seconds) || spent < options_.seconds) {
    const double seconds = slowest_seconds(batch, iterations);
    if (seconds < batch_share * options_.seconds) {
      // This was warm-up, and an earlier batch that seemed long enough had been interrupted.
      iterations *= 2;
      samples.clear();
      spent = 0;
    } else {
      samples.push_back(seconds / static_cast<double>(iterations));
      spent += seconds;
    }
  }
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

void Trial::reset_buffers(double scale) {
  for (Buffer& source : sources_) source.fill(scale);
  for (Buffer& target : targets_) target.clear();
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace bench
