// mix SEED ROUNDS [SECONDS]: a random mix of operations that overlap on ever new communicators, with every
// byte checked against a model. After ROUNDS rounds to warm up it runs as many again, and on until SECONDS
// have passed. It fails if a rank's memory, mappings or descriptors have grown meanwhile.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <list>
#include <utility>

#include "tests/programs/mix/mix.hpp"

namespace mix {
namespace {

constexpr int steps_per_round = 250;
constexpr std::size_t most_steps_under_way = 6;

// A communicator with some or all of its parent's ranks. Every rank gets one.
MPI_Comm derive(Step& step) {
  MPI_Comm comm = MPI_COMM_NULL;
  const int kind = step.shared.below(step.size > 1 ? 6 : 5);
  if (kind == 0) MPI_Comm_dup(step.comm, &comm);
  if (kind == 1) MPI_Comm_split(step.comm, step.own.below(2), step.own.below(9), &comm);
  if (kind == 2)
    MPI_Comm_split_type(step.comm, MPI_COMM_TYPE_SHARED, step.own.below(9), MPI_INFO_NULL, &comm);
  if (kind == 3) {
    MPI_Comm_idup(step.comm, &comm, step.new_request());
    MPI_Wait(&step.requests.back(), MPI_STATUS_IGNORE);
  }
  if (kind == 4) {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group shuffled = MPI_GROUP_NULL;
    MPI_Comm_group(step.comm, &all);
    MPI_Group_incl(all, step.size, step.shared.permutation(step.size).data(), &shuffled);
    MPI_Comm_create_group(step.comm, shuffled, 0, &comm);
    MPI_Group_free(&all);
    MPI_Group_free(&shuffled);
  }
  if (kind == 5) {
    constexpr int unused_tag = 31000;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm bridge = MPI_COMM_NULL;
    MPI_Comm_split(step.comm, step.rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, step.comm, 1 - (step.rank % 2), unused_tag, &bridge);
    MPI_Intercomm_merge(bridge, step.rank % 2, &comm);
    MPI_Comm_free(&half);
    MPI_Comm_free(&bridge);
  }
  return comm;
}

class Mixer {
 public:
  Mixer(std::uint64_t seed, std::string folder) : plan_(seed << 40), folder_(std::move(folder)) {}

  std::uint64_t steps_done() const { return steps_; }

  // Leaves nothing behind.
  void run_round() {
    for (MPI_Comm& comm : comms_) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < steps_per_round; ++i) run_step();
    while (!under_way_.empty()) finish_one(under_way_.back().own);
    for (MPI_Comm& comm : comms_) MPI_Comm_free(&comm);
  }

 private:
  void run_step() {
    const int slots = std::ssize(comms_);
    MPI_Comm comm = plan_.one_in(3) ? MPI_COMM_WORLD : comms_[plan_.below(slots)];
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    const std::uint64_t seed = plan_.next();
    under_way_.push_back({++steps_, comm, rank, size, Random(seed), Random(seed * (rank + 2))});
    Step& step = under_way_.back();

    const int percent = plan_.below(100);
    if (percent < 25)
      exchange_messages(step);
    else if (percent < 31)
      probe_messages(step);
    else if (percent < 35)
      send_partitions(step);
    else if (percent < 65)
      move_collectively(step);
    else if (percent < 87)
      reduce_collectively(step);
    else if (percent < 92)
      access_window(step);
    else if (percent < 95)
      access_file(step, folder_);
    else {
      MPI_Comm old = std::exchange(comms_[plan_.below(slots)], derive(step));
      MPI_Comm_free(&old);
    }
    if (under_way_.size() > most_steps_under_way) finish_one(step.own);
  }

  void finish_one(Random& random) {
    const auto step = std::next(under_way_.begin(), random.below(static_cast<int>(under_way_.size())));
    step->finish();
    under_way_.erase(step);
  }

  Random plan_;
  std::string folder_;
  std::uint64_t steps_ = 0;
  std::array<MPI_Comm, 4> comms_{};
  std::list<Step> under_way_;
};

struct Gauge {
  const char* name;
  long (*read)();
  // Pools and caches may still reach a new height.
  long allowance;
};

[[maybe_unused]] long resident_kibibytes() {
  malloc_trim(0);
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * (getpagesize() / 1024);
}

[[maybe_unused]] long heap_kibibytes() {
  return static_cast<long>((mallinfo2().uordblks + mallinfo2().hblkhd) / 1024);
}

[[maybe_unused]] long mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

long descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

// A sanitizer holds on to freed memory.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::array<Gauge, 1> gauges{{{"descriptors", descriptors, 16}}};
#else
constexpr std::array<Gauge, 4> gauges{{{"descriptors", descriptors, 16},
                                       {"mappings", mappings, 1024},
                                       {"heap KiB", heap_kibibytes, 16384},
                                       {"resident KiB", resident_kibibytes, 32768}}};
#endif
using Readings = std::array<long, gauges.size()>;

// The most of any rank.
Readings read_gauges(bool prints, std::uint64_t steps) {
  Readings readings{};
  std::ranges::transform(gauges, readings.begin(), [](const Gauge& gauge) { return gauge.read(); });
  MPI_Allreduce(MPI_IN_PLACE, readings.data(), readings.size(), MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  if (!prints) return readings;
  std::printf("%lu steps", steps);
  for (std::size_t i = 0; i < gauges.size(); ++i) std::printf(", %s %ld", gauges[i].name, readings[i]);
  std::puts("");
  return readings;
}

bool has_time_left(double end) {
  int left = MPI_Wtime() < end ? 1 : 0;
  MPI_Bcast(&left, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return left != 0;
}

int run(std::uint64_t seed, int rounds, double seconds) {
  const double end = MPI_Wtime() + seconds;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::string folder = std::filesystem::temp_directory_path() / "skua-mix-XXXXXX";
  if (rank == 0 && mkdtemp(folder.data()) == nullptr) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Bcast(folder.data(), static_cast<int>(folder.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);

  Mixer mixer(seed, folder);
  Readings first{};
  Readings last{};
  do {
    for (int round = 0; round < rounds; ++round) mixer.run_round();
    last = read_gauges(rank == 0, mixer.steps_done());
    if (first == Readings{}) first = last;
  } while (mixer.steps_done() == std::uint64_t{steps_per_round} * rounds || has_time_left(end));

  if (rank != 0) return EXIT_SUCCESS;
  std::filesystem::remove(folder);
  for (std::size_t i = 0; i < gauges.size(); ++i) {
    if (last[i] <= first[i] + gauges[i].allowance) continue;
    std::fprintf(stderr, "%s grew from %ld to %ld\n", gauges[i].name, first[i], last[i]);
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace mix

int main(int count, char** words) {
  if (count < 3) {
    std::fputs("Usage: mix SEED ROUNDS [SECONDS]\n", stderr);
    return EXIT_FAILURE;
  }
  MPI_Init(&count, &words);
  const int status = mix::run(std::stoul(words[1]), std::stoi(words[2]), count > 3 ? std::stod(words[3]) : 0);
  MPI_Finalize();
  return status;
}
