#pragma once

#include <string>
#include <vector>

#include "pmix/launcher/node/plan.hpp"

namespace skua::launcher {

// The GPUs that a program would see, in the driver's order.
struct VisibleGpus {
  std::string vendor;
  std::vector<std::string> bus_ids;
};

// Asks the driver, because only it knows its order, and which GPUs a variable or a control group hides.
// Throws if there are none.
VisibleGpus find_visible_gpus(const Environment& environment);

// Gives each rank the nearest GPU that it can have while none is shared more than another needs to be.
void bind_gpus(JobPlan& plan, GpuBinding binding, const VisibleGpus& gpus, const Topology& topology);

// Sets MPICH_GPU_SUPPORT_ENABLED, by which programs on MPICH's ABI tell, if device buffers would work.
void announce_gpu_support(Environment& environment);

}  // namespace skua::launcher
