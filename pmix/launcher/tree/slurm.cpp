#include "pmix/launcher/tree/slurm.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/system/output.hpp"
#include "pmix/launcher/tree/link.hpp"

namespace skua::launcher {
namespace {

// The daemon needs all that the job has on its node, and shares it with any other step.
std::vector<std::string> srun_command(const std::vector<Contact>& nodes) {
  std::string list;
  for (const Contact& node : nodes) list += (list.empty() ? "" : ",") + node.name;
  std::vector<std::string> command = split(*parameters().launcher_srun, " \t");
  command.insert(command.end(),
                 {concat("--nodes=", nodes.size()), concat("--ntasks=", nodes.size()), "--ntasks-per-node=1",
                  "--nodelist=" + list, "--whole", "--overlap", "--cpu-bind=none", "--mpi=none",
                  "--kill-on-bad-exit=1", "--wait=0", "--input=all", "--export=ALL", "--chdir=/",
                  "--job-name=skua", install_prefix() + "/bin/mpirun", std::string(slurm_daemon_option)});
  return command;
}

// srun would take what describes the job's tasks as options for the daemons.
Environment srun_environment(Environment environment) {
  constexpr std::array prefixes = {"SLURM_NTASKS",       "SLURM_NPROCS",        "SLURM_CPUS_PER_TASK",
                                   "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_GPUS_PER_TASK",
                                   "SLURM_CPU_BIND",     "SLURM_GPU_BIND",      "SLURM_TRES_BIND",
                                   "SLURM_DISTRIBUTION", "SLURM_HOSTFILE",      "SLURM_EXACT",
                                   "SLURM_LABELIO",      "SLURM_STDOUTMODE",    "SLURM_STDERRMODE"};
  std::erase_if(environment, [&](const auto& entry) {
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return entry.first.starts_with(prefix); });
  });
  return environment;
}

}  // namespace

SlurmStep::SlurmStep(EventLoop& loop, Agents& agents, const Settings& settings, std::vector<Contact> nodes,
                     std::function<void(const std::vector<Contact>&)> ready,
                     std::function<void(NodesLost)> failed)
    : nodes_(std::move(nodes)),
      ready_(std::move(ready)),
      failed_(std::move(failed)),
      agent_(agents.start(srun_command(nodes_), srun_environment(agents.environment))),
      channel_(agent_.take_channel()),
      readable_(loop, Event::Readable{channel_.get()}, [this] { read_some(); }),
      deadline_(loop,
                [this, &settings] { give_up(concat("no answer for ", settings.timeout_seconds, " s")); }) {
  for (std::size_t index = 0; index < nodes_.size(); ++index)
    awaited_[lower_case(nodes_[index].name)] = index;
  write_all(channel_.get(), settings.secret + '\n');
  deadline_.start(std::chrono::seconds(settings.timeout_seconds));
}

void SlurmStep::read_some() {
  std::array<char, 4 * KiB> block{};
  const ssize_t count = read(channel_.get(), block.data(), block.size());
  if (count <= 0) readable_.stop();
  if (awaited_.empty()) return;
  if (count <= 0) return give_up("srun has ended");
  unread_.append(block.data(), count);
  if (const auto failure = attempt([this] { take_greetings(); })) return give_up(failure->message);
  if (!awaited_.empty()) return;
  deadline_.stop();
  ready_(nodes_);
}

void SlurmStep::take_greetings() {
  while (const auto details = take_greeting(unread_)) {
    const auto entry = awaited_.extract(details->size() == 3 ? lower_case(details->at(0)) : "");
    if (!entry) continue;
    Contact& node = nodes_[entry.mapped()];
    node.address = details->at(1);
    node.port = static_cast<int>(parse_integer("a daemon's port", details->at(2), 1, UINT16_MAX));
  }
}

void SlurmStep::give_up(const std::string& cause) {
  constexpr std::size_t most_named = 4;
  readable_.stop();
  deadline_.stop();
  std::string text = awaited_.size() == 1 ? "host " : "hosts ";
  for (std::size_t named = 0; const auto& [name, index] : awaited_) {
    if (named++ < most_named) text += (named > 1 ? ", " : "") + nodes_[index].name;
  }
  if (awaited_.size() > most_named) text += concat(" and ", awaited_.size() - most_named, " more");
  text += ": cannot start a daemon: " + cause;
  agent_.hear_out([this, text](const std::string& words) {
    failed_({nodes_.front().node, nodes_.back().node, words.empty() ? text : text + ": " + words});
  });
}

}  // namespace skua::launcher
