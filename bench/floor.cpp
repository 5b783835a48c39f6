// The least that a message can cost on this machine just now: ranks 0 and 1, pinned, pass a counter through
// two rings of cache lines. MPI only sets it up. On a virtual machine the result drifts from run to run.

#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdint>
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

bool job_is_on_one_node(const Trial& trial) {
  MPI_Comm node = MPI_COMM_NULL;
  int size = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &size);
  MPI_Comm_free(&node);
  return size == trial.size();
}

// Returns -1 if there is none.
int first_cpu_other_than(int taken, const cpu_set_t& allowed) {
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (cpu != taken && CPU_ISSET(cpu, &allowed)) return cpu;
  }
  return -1;
}

void pin_to(int cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  require(sched_setaffinity(0, sizeof only, &only) == 0, "sched_setaffinity");
}

Rings* map_rings(const Trial& trial) {
  const int own = memfd_create("rings", 0);
  require(own >= 0 && ftruncate(own, sizeof(Rings)) == 0, "memfd_create");
  const int process = broadcast(getpid(), 0);
  const std::string path = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(broadcast(own, 0));
  const int shared = trial.rank() == 0 ? dup(own) : open(path.c_str(), O_RDWR);
  require(shared >= 0, path.c_str());
  void* const rings = mmap(nullptr, sizeof(Rings), PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
  require(rings != MAP_FAILED, "mmap");
  MPI_Barrier(MPI_COMM_WORLD);
  close(shared);
  close(own);
  return static_cast<Rings*>(rings);
}

double two_rings(Trial& trial) {
  if (trial.size() != 2 || !job_is_on_one_node(trial)) return NAN;
  const int rank = trial.rank();
  cpu_set_t allowed{};
  require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity");
  const int first_cpu = broadcast(first_cpu_other_than(-1, allowed), 0);
  const int second_cpu = broadcast(first_cpu_other_than(first_cpu, allowed), 1);
  if (second_cpu < 0) return NAN;
  pin_to(rank == 0 ? first_cpu : second_cpu);

  Rings* const rings = map_rings(trial);
  std::uint64_t sequence = 0;
  const double time = trial.time(2, [&] {
    const std::size_t line = ++sequence % ring_lines;
    auto& out = rings->to_rank[1 - rank][line].sequence;
    const auto& in = rings->to_rank[rank][line].sequence;
    if (rank == 0) out.store(sequence, std::memory_order_release);
    while (in.load(std::memory_order_acquire) != sequence) relax();
    if (rank == 1) out.store(sequence, std::memory_order_release);
  });

  munmap(rings, sizeof(Rings));
  require(sched_setaffinity(0, sizeof allowed, &allowed) == 0, "sched_setaffinity");
  return time;
}

constexpr Case cases[] = {
    {"floor", two_rings, Sized::no, "a cache line from core to core without MPI; needs 2 ranks on one node"},
};

}  // namespace

const Cases floor_cases = cases;

}  // namespace bench
