#pragma once

#include <span>
#include <string>
#include <vector>

#include "trial.hpp"

namespace bench {

// What a message's size counts, for a case that runs at each size.
enum class Sized { no, bytes, doubles };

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
extern const Cases collective_cases;
extern const Cases communicator_cases;
extern const Cases neighbourhood_cases;
extern const Cases partitioned_cases;
extern const Cases thread_cases;
extern const Cases one_sided_cases;
extern const Cases file_cases;

// The cases with these names or in these families, in the order of --list.
// Throws std::invalid_argument for an unknown name.
std::vector<Case> select_cases(const std::vector<std::string>& names);

// MPI_THREAD_MULTIPLE slows other cases down, so it is asked for only if all of the cases need it.
bool all_need_threads(const std::vector<Case>& cases);

void print_cases();

// Counts the ranks with an allreduce, and throws if that comes out wrong.
void count_ranks();

}  // namespace bench
