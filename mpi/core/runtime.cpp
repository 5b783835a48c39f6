#include "mpi/core/runtime.hpp"

#include <numeric>

#include "mpi/base/parameters.hpp"
#include "mpi/base/spelling.hpp"
#include "mpi/core/backoff.hpp"
#include "mpi/core/request.hpp"
#include "transport/processes.hpp"

namespace skua::runtime {
namespace {

struct State {
  const pmix::Job& job;
  Ref<Group> job_group;
  Ref<Group> self_group;
};

// Never destroyed: exit handlers and other threads may still call MPI.
std::atomic<const State*> state = nullptr;

}  // namespace

void start() {
  const int lane_count = threads_enabled ? *parameters().lanes : 1;
  const pmix::Job& job = pmix::join();
  if (job.rank == 0) warn_of_misspelt_variables(parameters().registry);
  transport::meet_job(job, lane_count);
  Backoff::adapt_to_node();
  Lane::create_all(lane_count);
  FinishedRequest::create_all();

  std::vector<ProcessId> everyone(job.size);
  std::iota(everyone.begin(), everyone.end(), 0);
  state = new State{job, Group::of(std::move(everyone)), Group::of({job.rank})};
}

bool has_started() { return state != nullptr; }
const pmix::Job& job() { return state.load()->job; }
Group& job_group() { return *state.load()->job_group; }
Group& self_group() { return *state.load()->self_group; }

}  // namespace skua::runtime
