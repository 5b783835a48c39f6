#include "pmix/launcher/running_job.hpp"

#include <fcntl.h>

#include "mpi/base/parameters.hpp"

namespace skua::launcher {
namespace {

// Ranks often fail together, and the one that prints why need not be the first to exit.
constexpr Milliseconds time_for_last_words(100);

}  // namespace

RunningJob::RunningJob(int number, JobPlan plan, EventLoop& loop)
    : roster(static_cast<int>(plan.ranks.size())),
      served(number, plan),
      number_(number),
      plan_(std::move(plan)),
      deadline_(loop, [this] { phase_ == Phase::failing ? end(SIGTERM) : signal_ranks(SIGKILL); }) {}

void RunningJob::start(int input_rank, OutputForwarder& output, const Inheritance& inheritance) {
  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int size = static_cast<int>(plan_.ranks.size());
  for (int rank = 0; rank < size; ++rank) {
    const App& app = plan_.apps[plan_.ranks[rank].app_number];
    Environment environment = app.environment;
    override_with(environment, plan_.ranks[rank].environment);
    override_with(environment, rank_variables(rank, size, rank, size));
    override_with(environment, served.contact_variables(rank));
    // One rank reads mpirun's own input, so none of it is buffered or taken on the rank's behalf.
    const int input = rank == input_rank ? STDIN_FILENO : no_input.get();
    const Descriptor printed = output.open_stream(number_, rank, STDOUT_FILENO);
    const Descriptor errors = output.open_stream(number_, rank, STDERR_FILENO);
    const std::array files = {input, printed.get(), errors.get()};
    running_[start_process(app, environment, plan_.ranks[rank].cpus, files, inheritance)] = rank;
  }
}

std::optional<int> RunningJob::collect(pid_t child) {
  const auto entry = running_.extract(child);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

void RunningJob::signal_ranks(int signal) const {
  for (const auto& [process, rank] : running_) {
    // The signal is for all of the rank's group, if the rank has stayed in it.
    if (kill(-process, signal) != 0) kill(process, signal);
  }
}

void RunningJob::end_soon() {
  if (is_ending()) return;
  phase_ = Phase::failing;
  deadline_.start(time_for_last_words);
}

void RunningJob::end(int signal) {
  if (std::exchange(phase_, Phase::signalled) == Phase::signalled) return;
  signal_ranks(signal);
  signal_ranks(SIGCONT);
  deadline_.start(Milliseconds(*parameters().launcher_kill_delay));
}

}  // namespace skua::launcher
