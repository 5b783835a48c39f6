#pragma once

#include <string>
#include <vector>

#include "pmix/launcher/system/environment.hpp"

namespace skua::launcher {

// A program that has been found, with all that its ranks share.
struct App {
  std::string path;
  std::vector<std::string> command;
  // Empty for mpirun's own.
  std::string folder;
  Environment environment;
};

// A name without a slash is looked for in the search path and then, as Open MPI does, in `folder`. Throws
// a ProgramError.
std::string find_program(const std::string& name, const std::string& search_path, const std::string& folder);

}  // namespace skua::launcher
