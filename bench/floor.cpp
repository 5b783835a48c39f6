// The least that a message can cost on this machine just now: ranks 0 and 1, pinned, pass a counter through
// two rings of cache lines. MPI only sets it up.

#include "floor.hpp"

#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <system_error>

#include "cases.hpp"

namespace bench {
namespace {

constexpr std::size_t ring_lines = 256;

struct alignas(64) Line {
  std::atomic<std::uint64_t> sequence;
};

struct Rings {
  // The spare lines keep a load from looking, by its low address bits, like the store just before it.
  Line to_rank[2][ring_lines + 32];
};

// Without it, a spinning load makes the result depend on how the loop happens to be aligned.
void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

int broadcast(int value, int root) {
  MPI_Bcast(&value, 1, MPI_INT, root, MPI_COMM_WORLD);
  return value;
}

bool job_is_a_pair_on_one_node() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != 2) return false;
  MPI_Comm node = MPI_COMM_NULL;
  int size = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &size);
  MPI_Comm_free(&node);
  return size == ranks;
}

// Returns -1 if there is none.
int first_cpu_other_than(int taken, const cpu_set_t& allowed) {
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (cpu != taken && CPU_ISSET(cpu, &allowed)) return cpu;
  }
  return -1;
}

cpu_set_t allowed_cpus() {
  cpu_set_t allowed{};
  require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity");
  return allowed;
}

void allow(const cpu_set_t& cpus) {
  require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

Rings* map_rings(int rank) {
  const int own = memfd_create("rings", 0);
  require(own >= 0 && ftruncate(own, sizeof(Rings)) == 0, "memfd_create");
  const int process = broadcast(getpid(), 0);
  const std::string path = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(broadcast(own, 0));
  const int shared = rank == 0 ? dup(own) : open(path.c_str(), O_RDWR);
  require(shared >= 0, path.c_str());
  void* const rings = mmap(nullptr, sizeof(Rings), PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
  require(rings != MAP_FAILED, "mmap");
  MPI_Barrier(MPI_COMM_WORLD);
  close(shared);
  close(own);
  return static_cast<Rings*>(rings);
}

class Gauge {
 public:
  static std::optional<Gauge> open() {
    if (!job_is_a_pair_on_one_node()) return std::nullopt;
    Gauge gauge;
    MPI_Comm_rank(MPI_COMM_WORLD, &gauge.rank_);
    const int first_cpu = broadcast(first_cpu_other_than(-1, allowed_cpus()), 0);
    const int second_cpu = broadcast(first_cpu_other_than(first_cpu, allowed_cpus()), 1);
    if (second_cpu < 0) return std::nullopt;
    CPU_SET(gauge.rank_ == 0 ? first_cpu : second_cpu, &gauge.cpu_);
    gauge.rings_ = map_rings(gauge.rank_);
    return gauge;
  }

  // The median of a few laps, since one may be interrupted.
  double microseconds() {
    const cpu_set_t allowed = allowed_cpus();
    allow(cpu_);
    MPI_Barrier(MPI_COMM_WORLD);
    std::array<double, 5> laps{};
    for (double& seconds : laps) {
      const double start = now();
      for (std::size_t line = 0; line < ring_lines; ++line) pass_round(line);
      seconds = now() - start;
    }
    allow(allowed);
    std::ranges::sort(laps);
    return laps[laps.size() / 2] * 1e6 / (2 * ring_lines);
  }

 private:
  void pass_round(std::size_t line) {
    auto& out = rings_->to_rank[1 - rank_][line].sequence;
    const auto& in = rings_->to_rank[rank_][line].sequence;
    const std::uint64_t sequence = ++sequence_;
    if (rank_ == 0) out.store(sequence, std::memory_order_release);
    while (in.load(std::memory_order_acquire) != sequence) relax();
    if (rank_ == 1) out.store(sequence, std::memory_order_release);
  }

  int rank_ = 0;
  cpu_set_t cpu_{};
  Rings* rings_ = nullptr;
  std::uint64_t sequence_ = 0;
};

double two_rings(Trial& trial) {
  trial.floors = {measure_floor(), measure_floor()};
  return trial.floors[1];
}

constexpr Case cases[] = {
    {"floor", two_rings, Sized::no, "a cache line from core to core without MPI; needs 2 ranks on one node"},
};

}  // namespace

const Cases floor_cases = cases;

double measure_floor() {
  static std::optional<Gauge> gauge = Gauge::open();
  return gauge ? gauge->microseconds() : NAN;
}

}  // namespace bench
