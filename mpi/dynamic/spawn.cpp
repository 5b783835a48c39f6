#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/meeting.hpp"
#include "mpi/dynamic/ports.hpp"
#include "pmix/client/services.hpp"

namespace skua::dynamic {
namespace {

namespace fs = std::filesystem;

// An mpirun inside a spawned rank drops it, as it does all of PMIx's variables.
constexpr const char* parent_port_variable = "PMIX_SKUA_PARENT_PORT";
constexpr std::chrono::milliseconds time_between_checks(50);

// The largest count up to `most` that a triplet "a", "a:b" or "a:b:c" allows, or a negative number.
std::int64_t largest_in_triplet(const std::string& triplet, std::int64_t most) {
  std::vector<std::int64_t> numbers;
  for (const std::string& number : split(triplet, ":")) {
    numbers.push_back(parse_integer("a number in the info key soft", number, INT_MIN, INT_MAX));
  }
  const std::int64_t step = numbers.size() == 3 ? numbers[2] : 1;
  if (numbers.empty() || numbers.size() > 3 || step == 0) {
    fail(ErrorClass::info_value, "the info key soft has \"", triplet, "\", but takes a, a:b or a:b:c");
  }
  const std::int64_t first = numbers[0];
  const std::int64_t span = numbers.size() == 1 ? 0 : numbers[1] - first;
  if (span * step < 0) return -1;
  const std::int64_t last = first + span / step * step;
  const std::int64_t lowest = std::min(first, last);
  const std::int64_t highest = std::min(std::max(first, last), most);
  return highest < lowest ? -1 : highest - (highest - lowest) % step;
}

// A node takes any number of ranks, so only maxprocs limits a soft spawn.
int rank_count(const Command& command) {
  const std::optional<std::string> soft = command.hints->get("soft");
  if (!soft) return command.most_processes;
  std::int64_t count = -1;
  for (const std::string& triplet : split(*soft, ",")) {
    count = std::max(count, largest_in_triplet(triplet, command.most_processes));
  }
  if (count < 0) {
    fail(ErrorClass::spawn, "soft is \"", *soft, "\", which allows no count from 0 to ",
         command.most_processes);
  }
  return static_cast<int>(count);
}

// The launcher looks in PATH and in the new job's folder. This looks where only the parent knows.
std::string locate(const std::string& name, const Info& hints, const fs::path& folder) {
  const auto is_program = [](const fs::path& path) {
    return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path);
  };
  for (const std::string& entry : split(hints.get("path").value_or(""), ":")) {
    if (is_program(fs::path(entry) / name)) return fs::absolute(fs::path(entry) / name);
  }
  return !is_program(folder / name) && is_program(name) ? fs::absolute(name).string() : name;
}

pmix::Program program_for(const Command& command) {
  const Info& hints = *command.hints;
  pmix::Program program{.command = command.words,
                        .rank_count = rank_count(command),
                        .folder = fs::current_path() / hints.get("wdir").value_or("."),
                        .environment = split(hints.get("env").value_or(""), "\n"),
                        .hosts = hints.get("host").value_or("")};
  program.command[0] = locate(command.words[0], hints, program.folder);
  if (const auto hostfile = hints.get("hostfile")) program.hostfile = fs::absolute(*hostfile);
  for (const std::string& entry : program.environment) {
    if (entry.find('=') != std::string::npos && entry[0] != '=') continue;
    fail(ErrorClass::info_value, "the info key env has the line \"", entry, "\", but takes NAME=value");
  }
  if (const auto kinds = hints.get("mpi_memory_alloc_kinds")) {
    program.environment.push_back("SKUA_MEMORY_ALLOC_KINDS=" + *kinds);
  }
  return program;
}

std::unique_ptr<Line> start_and_meet(std::vector<pmix::Program>& programs) {
  pmix::require_launcher();
  Port port;
  for (pmix::Program& program : programs)
    program.environment.push_back(concat(parent_port_variable, '=', port.name()));
  for (const pmix::StartingJob job(programs);; job.check()) {
    if (auto line = port.answer(Clock::now() + time_between_checks)) return line;
  }
}

}  // namespace

Ref<Communicator> spawn(const AtRoot<std::vector<Command>>& commands, int root, Communicator& parents,
                        std::vector<bool>& started) {
  std::vector<pmix::Program> programs;
  // For each process that is asked for, whether it is to be started.
  const std::string chosen = on_behalf_of(parents, root, [&] {
    std::string marks;
    for (const Command& command : commands()) {
      if (marks.size() + command.most_processes > pmix::most_ranks) {
        fail(ErrorClass::spawn, "a job has at most ", pmix::most_ranks, " ranks");
      }
      const int count = programs.emplace_back(program_for(command)).rank_count;
      marks.append(count, 'y').append(command.most_processes - count, 'n');
    }
    return marks;
  });
  started.assign(chosen.size(), false);
  if (chosen.find('y') == std::string::npos) fail(ErrorClass::spawn, "no process is to be started");

  Ref<Communicator> children = meet(parents, root, [&] {
    std::unique_ptr<Line> line;
    with_progress([&] { line = start_and_meet(programs); });
    return line;
  });
  std::transform(chosen.begin(), chosen.end(), started.begin(), [](char mark) { return mark == 'y'; });
  return children;
}

Ref<Communicator> meet_parents() {
  static std::atomic<bool> is_first = true;
  const std::optional<std::string> port = environment_value(parent_port_variable);
  // A program that a spawned rank runs has the variable too, but is a singleton.
  if (!is_first.exchange(false) || !port || !pmix::has_launcher()) return nullptr;
  const Ref<Communicator> job =
      comm::create_from_group(runtime::job_group(), parent_port_variable, Info::none(), Errhandler::fatal());
  try {
    Ref<Communicator> parents = connect([&] { return Destination{*port, Info::none()}; }, 0, *job);
    parents->name = "MPI_COMM_PARENT";
    comm::parent_intercomm = parents.get();
    return parents;
  } catch (const Error& error) {
    pmix::abort_job(1, concat(pmix::connected_job_failed, ": cannot reach the parent: ", error.what()));
  }
}

}  // namespace skua::dynamic
