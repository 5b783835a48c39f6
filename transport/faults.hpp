#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

// What this process has heard of ended processes and revoked communicators. Any thread may use it.
namespace skua::faults {

// Whether the job goes on when a rank dies.
[[gnu::visibility("hidden")]] inline bool are_tolerated = false;
// This process's, as transport::name_of gives it.
[[gnu::visibility("hidden")]] inline std::uint64_t own_name = 0;
// How many endings and revocations there have been.
[[gnu::visibility("hidden")]] inline std::atomic<unsigned> count = 0;

inline bool any() { return count.load(std::memory_order_relaxed) != 0; }

// A process that will never touch memory or send again. All processes hear of endings in the same order.
struct Ending {
  std::uint64_t name;
  // False if it has finalized first.
  bool is_failure;
};

// Has mpirun tell this process of faults, until it leaves MPI. Needs the job's processes to have met.
void listen();

// Those after the first `known`.
std::vector<Ending> endings_since(std::size_t known);
bool has_ended(std::uint64_t name);

void note_revoked(std::uint64_t context);
bool is_revoked(std::uint64_t context);

}  // namespace skua::faults
