#include "mpi/diagnosis/diagnosis.hpp"

#include <utility>

#include "mpi/base/parameters.hpp"
#include "mpi/diagnosis/crash.hpp"
#include "mpi/diagnosis/witness.hpp"

namespace skua::diagnosis {
namespace {

using Phase = pmix::RankStatus::Phase;

bool is_prepared = false;
pmix::RankStatus* status = nullptr;

void enter(Phase phase) {
  if (status != nullptr) status->phase = phase;
}

}  // namespace

void prepare(const pmix::Job& job) {
  if (std::exchange(is_prepared, true)) return;
  status = pmix::RankStatus::open_own(job.name);
  if (*parameters().crash_trace) trace_crashes(job.rank, status);
  if (status == nullptr) return;
  status->pid = getpid();
  status->crash[0] = '\0';
  testify_in(*status);
  enter(Phase::starting);
}

void start() { enter(Phase::running); }
void leave() { enter(Phase::after); }

}  // namespace skua::diagnosis
