#include "wrappers/gpu_report.hpp"

#include "accelerator/routes.hpp"
#include "accelerator/survey.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/text.hpp"

namespace skua {
namespace {

using accelerator::GpuSummary;
using accelerator::Route;

bool is_time_sliced(const GpuSummary& gpu) { return gpu.is_time_sliced && *parameters().device_time_sliced; }

std::string describe(Route route) {
  switch (route) {
    case Route::by_size:
      return concat("staged up to ", parameters().device_host_limit.text(), ", then mapped");
    case Route::exported: return "mapped";
    default: return "staged";
  }
}

}  // namespace

std::string gpu_report() {
  const auto [vendor, gpus] = accelerator::survey_gpus();
  std::string text = concat("GPUs, through accelerator_", vendor, ":\n");
  for (int number = 0; const GpuSummary& gpu : gpus) {
    text += concat("  ", number++, ": ", gpu.name, " at ", gpu.bus_id, "; ranks that share it ",
                   is_time_sliced(gpu) ? "take turns" : "run side by side", '\n');
  }
  text += concat("\nPaths of messages over ", parameters().eager_limit.text(),
                 " between two ranks, by their GPUs (smaller ones go through the host rings):\n");
  for (std::size_t from = 0; from < gpus.size(); ++from) {
    for (std::size_t to = 0; to < gpus.size(); ++to) {
      const bool can_map = *parameters().device_ipc && gpus[to].reaches[from];
      const Route route = accelerator::choose_route(can_map, from == to && is_time_sliced(gpus[to]));
      text += concat("  ", from, " to ", to, ": ", describe(route),
                     gpus[to].reaches[from] ? "" : " (no peer access)", '\n');
    }
  }
  return text +
         "\nmapped: the receiver maps the sender's memory and copies once.\n"
         "staged: through host memory, as is any buffer that cannot be exported.\n";
}

}  // namespace skua
