#pragma once

#include <string>
#include <vector>

#include "pmix/launcher/request.hpp"

namespace skua::launcher {

// Reads the words after the command's name, and the files that they name. Throws a one-line error.
JobRequest parse_command_line(const std::vector<std::string>& words);

}  // namespace skua::launcher
