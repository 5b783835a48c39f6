#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "memory.hpp"

namespace bench {

// A case or family, and perhaps the one size to run it at.
struct Choice {
  std::string name;
  std::optional<std::size_t> size;
};

struct Options {
  enum class Action { measure, plan, whole_job, list, help };

  Action action = Action::measure;
  std::vector<Choice> cases{{"headline", {}}};
  std::vector<std::size_t> sizes{8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 16 << 20, 64 << 20};
  std::vector<std::size_t> factors{1, 10};
  std::size_t offset = 0;
  double seconds = 0.08;
  bool fresh = false;
  bool with_cuda = false;
  const Memory* memory = &malloc_memory;
};

extern const char* const usage;

// These throw std::invalid_argument, with the cause, for a bad command line.
Options parse_options(int argc, char** argv);
std::size_t checked_factor(std::size_t factor);

}  // namespace bench
