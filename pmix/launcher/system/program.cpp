#include "pmix/launcher/system/program.hpp"

#include <unistd.h>

#include <filesystem>

#include "mpi/base/parsing.hpp"
#include "mpi/base/text.hpp"
#include "pmix/launcher/failure.hpp"

namespace skua::launcher {

namespace fs = std::filesystem;

std::string find_program(const std::string& name, const std::string& search_path, const std::string& folder) {
  std::vector<fs::path> candidates;
  if (name.find('/') == std::string::npos) {
    for (const std::string& entry : split(search_path, ":"))
      candidates.push_back(fs::path(folder) / entry / name);
  }
  candidates.push_back(fs::path(folder) / name);
  candidates.emplace_back(name);

  ProgramError error{concat("cannot find the program '", name, "'"), 127};
  std::error_code ignored;
  for (const fs::path& candidate : candidates) {
    if (!fs::exists(candidate, ignored)) continue;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) {
      return fs::absolute(candidate);
    }
    error = {concat("'", candidate.string(), "' is not an executable file"), 126};
  }
  throw error;
}

}  // namespace skua::launcher
