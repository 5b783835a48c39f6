#include "pmix/launcher/placement/gpus.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <compare>

#include "accelerator/locate.hpp"
#include "accelerator/survey.hpp"
#include "mpi/base/descriptor.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/units.hpp"
#include "pmix/launcher/system/output.hpp"
#include "pmix/launcher/system/processes.hpp"

namespace skua::launcher {
namespace {

const Environment& environment_of(const JobPlan& plan, const RankPlan& rank) {
  return plan.apps[rank.app_number].environment;
}

// The vendor and the bus ids, a line each, or else one line that says why there are none.
std::string survey_as_text(const Environment& environment) try {
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  const accelerator::Survey survey = accelerator::survey_gpus();
  std::string text = survey.vendor;
  for (const accelerator::GpuSummary& gpu : survey.gpus) text += '\n' + gpu.bus_id;
  return text;
} catch (const Error& error) {
  return error.what();
}

// HIP picks from what ROCr leaves, by its own variable or else by CUDA's. The last filter decides the order.
std::string visibility_variable(const std::string& vendor, const Environment& environment) {
  if (vendor != "rocm") return "CUDA_VISIBLE_DEVICES";
  for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    if (!value_in(environment, name).empty()) return name;
  }
  return "ROCR_VISIBLE_DEVICES";
}

// What each GPU is called in that variable.
std::vector<std::string> gpu_names(const JobPlan& plan, const std::string& variable, std::size_t count) {
  const std::string given = value_in(environment_of(plan, plan.ranks.front()), variable);
  for (const RankPlan& rank : plan.ranks) {
    if (value_in(environment_of(plan, rank), variable) != given) {
      fail(ErrorClass::arg, "to bind ranks to GPUs, all programs need the same ", variable);
    }
  }
  std::vector<std::string> names = split(given, ",");
  if (names.empty()) {
    while (names.size() < count) names.push_back(concat(names.size()));
  } else if (names.size() < count) {
    fail(ErrorClass::arg, variable, " is '", given, "', but the driver sees ", count, " GPUs");
  }
  // A driver stops at the first name that it does not know.
  names.resize(count);
  return names;
}

// In each round every GPU takes one more rank, and the nearest pairs are settled first.
std::vector<std::size_t> choose_gpus(const JobPlan& plan, const VisibleGpus& gpus, const Topology& topology) {
  struct Pair {
    int distance;
    std::size_t rank;
    std::size_t gpu;
    auto operator<=>(const Pair&) const = default;
  };
  const std::size_t count = gpus.bus_ids.size();
  std::vector<Pair> pairs;
  for (std::size_t rank = 0; rank < plan.ranks.size(); ++rank) {
    for (std::size_t gpu = 0; gpu < count; ++gpu) {
      pairs.push_back({topology.distance(plan.ranks[rank].cpus, gpus.bus_ids[gpu]), rank, gpu});
    }
  }
  std::sort(pairs.begin(), pairs.end());

  std::vector<std::size_t> chosen(plan.ranks.size(), count);
  for (std::size_t round = 0; round < divide_up(chosen.size(), count); ++round) {
    std::vector<bool> is_taken(count);
    for (const auto& [distance, rank, gpu] : pairs) {
      if (chosen[rank] != count || is_taken[gpu]) continue;
      chosen[rank] = gpu;
      is_taken[gpu] = true;
    }
  }
  return chosen;
}

bool has_gpu_support() {
  const std::string& choice = *parameters().accelerator;
  if (choice != "auto") return accelerator::is_supported(choice);
  // The device files spare a node without such a GPU the loading of its driver.
  return (access("/dev/nvidiactl", F_OK) == 0 && accelerator::is_supported("cuda")) ||
         (access("/dev/kfd", F_OK) == 0 && accelerator::is_supported("rocm"));
}

}  // namespace

// A child does the asking, since a running driver has threads that would take mpirun's signals.
VisibleGpus find_visible_gpus(const Environment& environment) {
  auto [answer, writer] = open_pipe();
  const pid_t child = fork();
  if (child == 0) _exit(write_all(writer.get(), survey_as_text(environment)) ? 0 : 1);
  writer = Descriptor();
  if (child < 0) fail_system("cannot start another process");

  std::string text;
  std::array<char, 512> piece{};
  for (ssize_t bytes = 0; (bytes = read(answer.get(), piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), bytes);
  }
  waitpid(child, nullptr, 0);
  const std::vector<std::string> lines = split(text, "\n");
  if (lines.size() < 2) {
    fail(ErrorClass::other, "cannot bind ranks to GPUs: ", text.empty() ? "the driver crashed" : text);
  }
  return {lines.front(), {lines.begin() + 1, lines.end()}};
}

void bind_gpus(JobPlan& plan, GpuBinding binding, const VisibleGpus& gpus, const Topology& topology) {
  const std::string variable = visibility_variable(gpus.vendor, environment_of(plan, plan.ranks.front()));
  const std::vector<std::string> names = gpu_names(plan, variable, gpus.bus_ids.size());
  const std::size_t shown = binding == GpuBinding::alone ? 1 : names.size();
  for (std::size_t rank = 0; const std::size_t gpu : choose_gpus(plan, gpus, topology)) {
    std::string list = names[gpu];
    for (std::size_t step = 1; step < shown; ++step) list += ',' + names[(gpu + step) % names.size()];
    plan.ranks[rank++].environment[variable] = list;
  }
}

void announce_gpu_support(Environment& environment) {
  // mpirun cannot answer for a program that has a setting of its own.
  const std::string setting = parameters().accelerator.variable();
  if (value_in(environment, setting) != environment_value(setting).value_or("")) return;
  if (has_gpu_support()) environment.emplace("MPICH_GPU_SUPPORT_ENABLED", "1");
}

}  // namespace skua::launcher
