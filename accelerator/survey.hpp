#pragma once

#include <string>
#include <vector>

#include "accelerator/interface.hpp"

namespace skua::accelerator {

struct Survey {
  // Such as "cuda".
  std::string vendor;
  // As the driver numbers them for this process.
  std::vector<GpuSummary> gpus;
};

// The GPUs of the first allowed vendor that has any. It initialises the driver, so it is for commands and not
// for the library. Throws with each vendor's reason if there is no GPU.
Survey survey_gpus();

}  // namespace skua::accelerator
