// skua-bench uses only the MPI standard and Linux, so that the same source measures any MPI.

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.hpp"
#include "options.hpp"

namespace bench {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

void print_header() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  int ranks = 0;
  MPI_Get_library_version(version, &length);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::printf("# library: %.*s\n", static_cast<int>(std::strcspn(version, "\n")), version);
  std::printf("# ranks: %d\nfamily,case,size,value,unit,floor_before,floor_after\n", ranks);
}

std::string cell(double value) {
  char text[32] = {};
  if (!std::isnan(value)) std::snprintf(text, sizeof text, "%.6g", value);
  return text;
}

void print_row(const Measurement& row, double value, const Trial& trial) {
  const std::string size = row.what->sized == Sized::no ? "" : std::to_string(row.size);
  std::printf("%s,%s,%s,%s,%s,%s,%s\n", row.family.c_str(), row.name.c_str(), size.c_str(),
              cell(value).c_str(), row.what->unit, cell(trial.floors[0]).c_str(),
              cell(trial.floors[1]).c_str());
}

void measure(const Measurement& row, const Options& options) try {
  Trial trial(options, row);
  const bool runs = options.action == Options::Action::measure;
  const double value = runs ? row.what->run(trial) : NAN;
  MPI_Barrier(MPI_COMM_WORLD);  // no time is printed for data that another rank finds wrong
  if (trial.rank() != 0) return;
  if (runs && std::isnan(value)) {
    std::printf("# %s does not apply to this job\n", row.name.c_str());
  } else {
    print_row(row, value, trial);
  }
  std::fflush(stdout);
} catch (const std::exception& error) {
  throw std::runtime_error(row.name + ": " + error.what());
}

void run(const Options& options, const std::vector<Measurement>& plan, int rank) {
  switch (options.action) {
    case Options::Action::help:
      if (rank == 0) std::fputs(usage, stdout);
      break;
    case Options::Action::list:
      if (rank == 0) print_cases();
      break;
    case Options::Action::whole_job: count_ranks(); break;
    case Options::Action::plan:
    case Options::Action::measure:
      if (rank == 0) print_header();
      for (const Measurement& row : plan) measure(row, options);
      break;
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;

  // A complaint about the command line waits for MPI_Init, so that one rank can speak for all.
  Options options;
  std::vector<Measurement> plan;
  std::string complaint;
  try {
    options = parse_options(argc, argv);
    plan = plan_measurements(options);
  } catch (const std::invalid_argument& error) {
    complaint = error.what();
  }
  try {
    if ((options.with_cuda || options.memory == &cuda_memory) && complaint.empty()) choose_gpu();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "skua-bench: %s\n", error.what());
    return failure_status;
  }

  int rank = 0;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, all_need_threads(plan) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    if (complaint.empty()) {
      run(options, plan, rank);
    } else if (rank == 0) {
      std::fprintf(stderr, "skua-bench: %s\n", complaint.c_str());
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "skua-bench: rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, failure_status);
  }
  MPI_Finalize();
  return !complaint.empty() && rank == 0 ? usage_status : 0;
}
