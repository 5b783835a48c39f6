#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "memory.hpp"

namespace bench {

struct Options {
  enum class Action { measure, whole_job, list, help };

  Action action = Action::measure;
  std::vector<std::string> cases{"headline"};
  std::vector<std::size_t> sizes{8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 16 << 20, 64 << 20};
  double seconds = 0.08;
  bool fresh = false;
  bool with_cuda = false;
  const Memory* memory = &malloc_memory;
};

extern const char* const usage;

// Throws std::invalid_argument, with the cause, for a bad command line.
Options parse_options(int argc, char** argv);

}  // namespace bench
