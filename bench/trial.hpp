#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <list>

#include "buffer.hpp"
#include "options.hpp"

namespace bench {

// Seconds on a clock that is the same whichever MPI is measured.
double now();

double maximum_over_ranks(double value);

enum class Form { blocking, nonblocking, persistent };

struct Measurement;

// One case at one size, on MPI_COMM_WORLD. A case declares its buffers with the values that they should
// hold, and gives its operation to time(), which does the rest.
class Trial {
 public:
  Trial(const Options& options, const Measurement& measurement);

  int rank() const { return rank_; }
  int size() const { return size_; }
  int bytes() const { return static_cast<int>(bytes_); }
  int doubles() const { return static_cast<int>(bytes_ / sizeof(double)); }
  int factor() const { return factor_; }
  Form form() const { return form_; }

  // A buffer of `blocks` messages that MPI reads, and one that it writes.
  Buffer& source(Values values, std::size_t blocks = 1);
  Buffer& target(Values expected, std::size_t blocks = 1);

  // False in the last run, whose values are checked.
  bool is_timing() const { return is_timing_; }
  // The address of a source that is about to be sent.
  void* outgoing(Buffer& source) const {
    if (is_timing_ && options_.fresh) source.rewrite();
    return source.data();
  }

  // Returns microseconds per operation, where a call of `iteration` does `operations` of them. All ranks
  // make the same number of calls. Throws if a target does not hold its values after one more, untimed call.
  template <class Iteration>
  double time(int operations, Iteration iteration) {
    return time_batches(operations, [&](long iterations) {
      for (long i = 0; i < iterations; ++i) iteration();
    });
  }

  // The same for a case that runs its own loop.
  using Batch = std::function<void(long iterations)>;
  double time_batches(int operations, const Batch& batch) { return measure(batch) * 1e6 / operations; }

  // What measure_floor() gave just before the timing and just after, or NaN.
  std::array<double, 2> floors{NAN, NAN};

 private:
  double measure(const Batch& batch);
  void warm_up(const Batch& batch) const;
  double median_seconds(const Batch& batch) const;
  void reset_buffers(double scale);

  const Options& options_;
  std::size_t bytes_ = sizeof(double);
  std::size_t offset_;
  int factor_ = 1;
  Form form_;
  int rank_ = 0;
  int size_ = 0;
  bool is_timing_ = false;
  std::list<Buffer> sources_;
  std::list<Buffer> targets_;
};

}  // namespace bench
