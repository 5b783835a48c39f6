#pragma once

#include <atomic>

#include "mpi/core/group.hpp"
#include "pmix/client/job.hpp"

namespace skua {

enum class ThreadLevel : int { single = 0, funneled = 1024, serialized = 2048, multiple = 4096 };

// What the world model and all sessions share: the job, its processes and the lanes to them.
namespace runtime {

// Calls of MPI_Init and MPI_Session_init that have not been finalized.
[[gnu::visibility("hidden")]] inline std::atomic<int> users = 0;

inline bool is_active() { return users.load(std::memory_order_relaxed) > 0; }

// Joins the job and learns its processes. Called once.
void start();
bool has_started();

// The rest needs start().
const pmix::Job& job();
// This process. A process of its own job has its rank as id.
inline ProcessId self() { return job().rank; }
Group& job_group();
Group& self_group();

}  // namespace runtime
}  // namespace skua
