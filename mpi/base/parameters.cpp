#include "mpi/base/parameters.hpp"

#include <unistd.h>

#include <memory>

#include "mpi/base/foreign_settings.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"

namespace skua {
namespace {

std::vector<std::string> parameter_files() {
  std::vector<std::string> paths = {install_prefix() + "/etc/skua/params.conf"};
  if (const std::optional home = environment_value("HOME"))
    paths.push_back(*home + "/.config/skua/params.conf");
  return paths;
}

const Parameters* load_parameters() {
  auto loaded = std::make_unique<Parameters>();
  for (const std::string& path : parameter_files()) {
    if (access(path.c_str(), F_OK) == 0) assign_from_file(loaded->registry, path);
  }
  assign_from_environment(loaded->registry);
  assign_from_other_mpis(loaded->registry);
  return loaded.release();
}

}  // namespace

const Parameters& parameters() {
  // Never destroyed, so exit handlers may still call MPI.
  static const Parameters* const loaded = load_parameters();
  return *loaded;
}

}  // namespace skua
