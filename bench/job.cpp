// What a job costs apart from its messages: memory, and time when ranks share cores.

#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "cases.hpp"

namespace bench {
namespace {

// What this program maps even without an MPI.
bool is_own_mapping(std::string_view line) {
  char program[PATH_MAX] = {};
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
    throw std::runtime_error("cannot read /proc/self/exe");
  }
  const std::string_view own[] = {program,        "/libc.so",  "/libm.so", "/libstdc++.so",
                                  "/libgcc_s.so", "/ld-linux", "[stack]"};
  return std::ranges::any_of(own, [&](std::string_view name) { return line.find(name) != line.npos; });
}

// The sum of one field of smaps over everything else: the MPI's libraries, segments, threads and heap.
double library_mebibytes(std::string_view field) {
  std::ifstream smaps("/proc/self/smaps");
  if (!smaps) throw std::runtime_error("cannot read /proc/self/smaps");
  double kibibytes = 0;
  bool counted = false;
  for (std::string line; std::getline(smaps, line);) {
    const bool starts_mapping = line[line.find(' ') - 1] != ':';
    if (starts_mapping) counted = !is_own_mapping(line);
    if (counted && line.starts_with(field)) kibibytes += std::stod(line.substr(field.size()));
  }
  return kibibytes / 1024;
}

// Libraries map memory on first use, so each rank first talks to every other, and sends some long messages.
void use_the_library(const Trial& trial) {
  constexpr int long_count = 128 * 1024;
  const std::size_t bytes = 2 * sizeof(double) * long_count;
  // Unlike freed heap, an unmapped range cannot be counted against the library.
  void* const mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::runtime_error("no memory for " + std::to_string(bytes) + " bytes");
  auto* const out = static_cast<double*>(mapping);
  double* const in = out + long_count;
  for (int distance = 1; distance < trial.size(); ++distance) {
    const int count = distance == 1 ? long_count : 1;
    MPI_Sendrecv(out, count, MPI_DOUBLE, (trial.rank() + distance) % trial.size(), 0, in, count, MPI_DOUBLE,
                 (trial.rank() + trial.size() - distance) % trial.size(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  MPI_Allreduce(out, in, long_count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  count_ranks();
  munmap(mapping, bytes);
}

double library_memory(const Trial& trial, std::string_view field) {
  use_the_library(trial);
  return maximum_over_ranks(library_mebibytes(field));
}

double proportional_memory(Trial& trial) { return library_memory(trial, "Pss:"); }
double resident_memory(Trial& trial) { return library_memory(trial, "Rss:"); }

// An MPI that spins on a shared core can need many seconds. Past a limit, the rest is extrapolated.
double thousand_allreduces(Trial& trial) {
  constexpr int wanted = 1000;
  constexpr double patience_seconds = 2;
  const double size = trial.size();
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  int done = 0;
  for (double sum = size; done < wanted && sum == size; ++done) {
    const double vote = trial.rank() == 0 && now() - start > patience_seconds ? 0 : 1;
    MPI_Allreduce(&vote, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (sum != size && sum != size - 1) throw std::runtime_error("wrong sum " + std::to_string(sum));
  }
  return maximum_over_ranks(now() - start) * 1e3 * wanted / done;
}

constexpr Case cases[] = {
    {"memory-pss", proportional_memory, Sized::no,
     "the MPI's memory on the largest rank, shared pages divided", "MiB"},
    {"memory-rss", resident_memory, Sized::no, "the same, shared pages counted in full", "MiB"},
    {"1000-allreduces", thousand_allreduces, Sized::no, "with no warm-up; extrapolated if over 2 s", "ms"},
};

}  // namespace

const Cases job_cases = cases;

int count_ranks(MPI_Comm comm) {
  const int one = 1;
  int count = 0;
  int size = 0;
  MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_size(comm, &size);
  if (count != size) {
    throw std::runtime_error("an allreduce counted " + std::to_string(count) + " ranks of " +
                             std::to_string(size));
  }
  return count;
}

}  // namespace bench
