#include "mpi/base/install.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <array>
#include <climits>
#include <filesystem>

namespace skua {
namespace {

namespace fs = std::filesystem;

// The library or program that holds this function.
fs::path own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  if (object == nullptr || *object->l_name == '\0') return "/proc/self/exe";
  // The name may be relative to a folder that the program has left since. The origin is absolute.
  std::array<char, PATH_MAX> origin{};
  dlinfo(object, RTLD_DI_ORIGIN, origin.data());
  return origin.data() / fs::path(object->l_name).filename();
}

std::string find_prefix() {
  std::error_code ignored;
  const fs::path own_folder = fs::canonical(own_file(), ignored).parent_path();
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
  for (std::string& path : installed_files("lib/skua/*/lib*.so.*")) paths.push_back(std::move(path));
  return paths;
}

}  // namespace skua
