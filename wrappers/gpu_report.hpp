#pragma once

#include <string>

namespace skua {

// What `skua-info --gpu` prints. Throws if there is no GPU.
std::string gpu_report();

}  // namespace skua
