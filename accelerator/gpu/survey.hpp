#pragma once

#include "accelerator/gpu/vendor.hpp"

namespace skua::accelerator {

// Driver::survey() on a real GPU. It creates no context.
inline vendor::Result survey_gpus(const vendor::Api& api, std::vector<GpuSummary>& gpus) {
  using vendor::success;
  int count = 0;
  vendor::Result result = api.initialise(0);
  if (result == success) result = api.count_devices(&count);
  std::vector<vendor::Gpu> devices(count);
  for (int i = 0; i < count && result == success; ++i) result = api.device_at(&devices[i], i);

  for (const vendor::Gpu device : devices) {
    char name[256] = {};
    char bus_id[32] = {};
    vendor::GpuFacts facts{};
    if (result == success) result = api.device_name(name, sizeof name - 1, device);
    if (result == success) result = api.device_bus_id(bus_id, sizeof bus_id - 1, device);
    if (result == success) result = vendor::describe_gpu(device, facts);
    GpuSummary& gpu = gpus.emplace_back(GpuSummary{name, bus_id, facts.is_time_sliced});
    for (const vendor::Gpu other : devices) {
      int reaches = 1;
      if (result == success && other != device) result = api.can_access_peer(&reaches, device, other);
      gpu.reaches.push_back(reaches != 0);
    }
  }
  return result;
}

}  // namespace skua::accelerator
