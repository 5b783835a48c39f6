#pragma once

#include <mpi.h>

#include <span>
#include <string>
#include <vector>

#include "trial.hpp"

namespace bench {

// What a case's size counts: a message's bytes, in whole doubles or records, or a multiple of its usual work.
enum class Sized { no, bytes, doubles, records, factor };

constexpr std::size_t unit_of(Sized sized) {
  if (sized == Sized::bytes) return 1;
  return sized == Sized::records ? 4 * sizeof(double) : sizeof(double);
}

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Case {
  const char* name;
  // Called on all ranks. Returns NaN where this job cannot run the case.
  double (*run)(Trial&);
  Sized sized;
  const char* description;
  const char* unit = "us";
};

using Cases = std::span<const Case>;

// The families, a file each. A new one also needs a line in cases.cpp.
extern const Cases job_cases;
extern const Cases floor_cases;
extern const Cases point_to_point_cases;
extern const Cases datatype_cases;
extern const Cases collective_cases;
extern const Cases communicator_cases;
extern const Cases neighbourhood_cases;
extern const Cases partitioned_cases;
extern const Cases thread_cases;
extern const Cases one_sided_cases;
extern const Cases file_cases;

// One case in one form at one size.
struct Measurement {
  std::string family;
  std::string name;
  const Case* what;
  Form form;
  std::size_t size = 0;
};

// What the options choose, in the order of --list. Throws std::invalid_argument for an unknown name.
std::vector<Measurement> plan_measurements(const Options& options);

// MPI_THREAD_MULTIPLE slows other cases down, so it is asked for only if all of the cases need it.
bool all_need_threads(const std::vector<Measurement>& plan);

void print_cases();

// Counts the ranks with an allreduce, and throws if that comes out wrong.
int count_ranks(MPI_Comm comm = MPI_COMM_WORLD);

}  // namespace bench
