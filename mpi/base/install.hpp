#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skua {

// Such as "0.1.0".
std::string_view skua_version();

// The folder with bin/, lib/ and etc/skua/ that this code was loaded from: an install, wherever it has been
// moved, or the build tree.
const std::string& install_prefix();

// The paths that match a shell pattern below the prefix, sorted.
std::vector<std::string> installed_files(std::string_view pattern);

// The paths of the MPI libraries of every ABI, each under every versioned name that programs ask for.
std::vector<std::string> installed_mpi_libraries();

}  // namespace skua
