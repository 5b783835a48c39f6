#pragma once

#include "pmix/launcher/head/job.hpp"

// The text in which mpirun shows what ranks are doing. Each line follows a newline.
namespace skua::launcher {

// Ranks that do the same share their lines. Empty if no rank has shown a sign of MPI.
std::string fold_views(const std::map<int, Job>& jobs, const std::vector<RankView>& views);

// A rank's stack trace, with the C++ names that it could not demangle as it crashed.
std::string present_crash(const std::string& report);

}  // namespace skua::launcher
