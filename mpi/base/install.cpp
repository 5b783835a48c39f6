#include "mpi/base/install.hpp"

#include <glob.h>

#include <filesystem>
#include <fstream>

namespace skua {
namespace {

namespace fs = std::filesystem;

// The library or program that holds this function. The loader's name for it may be relative, or that of the
// library that it was redirected from.
fs::path own_file() {
  const auto address = reinterpret_cast<std::uintptr_t>(&own_file);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::uintptr_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    if (address < end) return line.substr(std::min(line.find('/'), line.size()));
  }
  return {};
}

std::string find_prefix() {
  std::error_code ignored;
  const fs::path own_folder = own_file().parent_path();
  for (fs::path folder = own_folder; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::is_directory(folder / "etc/skua", ignored)) return folder;
  }
  return own_folder.parent_path();
}

}  // namespace

std::string_view skua_version() { return SKUA_VERSION; }

const std::string& install_prefix() {
  static const std::string* const prefix = new std::string(find_prefix());
  return *prefix;
}

std::vector<std::string> installed_files(std::string_view pattern) {
  std::string escaped_prefix;
  for (const char character : install_prefix()) {
    if (character != '/') escaped_prefix += '\\';
    escaped_prefix += character;
  }
  glob_t matches{};
  glob((escaped_prefix + '/').append(pattern).c_str(), 0, nullptr, &matches);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return paths;
}

std::vector<std::string> installed_mpi_libraries() {
  std::vector<std::string> paths = installed_files("lib/libmpi_abi.so.*");
  // The first two work only with the MPI library that they were built with.
  for (const char* pattern : {"lib/liboshmem.so.*", "lib/libskua_fortran.so.*", "lib/skua/*/lib*.so.*"}) {
    for (std::string& path : installed_files(pattern)) paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace skua
