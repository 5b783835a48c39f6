// skua-bench uses only the MPI standard and Linux, so that the same source measures any MPI.

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <exception>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.hpp"
#include "options.hpp"

namespace bench {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

std::set<std::size_t> sizes_of(const Case& chosen, const Options& options) {
  if (chosen.sized == Sized::no) return {sizeof(double)};
  const std::size_t unit = chosen.sized == Sized::doubles ? sizeof(double) : 1;
  std::set<std::size_t> sizes;
  for (const std::size_t size : options.sizes) sizes.insert((size + unit - 1) / unit * unit);
  return sizes;
}

void print_header() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  int ranks = 0;
  MPI_Get_library_version(version, &length);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::printf("# library: %.*s\n", static_cast<int>(std::strcspn(version, "\n")), version);
  std::printf("# ranks: %d\ncase,bytes,value,unit\n", ranks);
}

void measure(const Case& chosen, std::size_t bytes, const Options& options) try {
  Trial trial(options, bytes);
  const double value = chosen.run(trial);
  if (trial.rank() != 0) return;
  if (std::isnan(value)) {
    std::printf("# %s does not apply to this job\n", chosen.name);
  } else {
    const std::string size = chosen.sized == Sized::no ? "" : std::to_string(bytes);
    std::printf("%s,%s,%.6g,%s\n", chosen.name, size.c_str(), value, chosen.unit);
  }
  std::fflush(stdout);
} catch (const std::exception& error) {
  throw std::runtime_error(std::string(chosen.name) + ": " + error.what());
}

void run(const Options& options, const std::vector<Case>& cases, int rank) {
  switch (options.action) {
    case Options::Action::help:
      if (rank == 0) std::fputs(usage, stdout);
      break;
    case Options::Action::list:
      if (rank == 0) print_cases();
      break;
    case Options::Action::whole_job: count_ranks(); break;
    case Options::Action::measure:
      if (rank == 0) print_header();
      for (const Case& chosen : cases) {
        for (const std::size_t bytes : sizes_of(chosen, options)) measure(chosen, bytes, options);
      }
      break;
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;

  // A complaint about the command line waits for MPI_Init, so that one rank can speak for all.
  Options options;
  std::vector<Case> cases;
  std::string complaint;
  try {
    options = parse_options(argc, argv);
    cases = select_cases(options.cases);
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
  MPI_Init_thread(&argc, &argv, all_need_threads(cases) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    if (complaint.empty()) {
      run(options, cases, rank);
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
