#include "pmix/launcher/system/environment.hpp"

#include <unistd.h>

#include <cstdlib>

#include "mpi/base/text.hpp"

namespace skua::launcher {

Environment parse_environment(const char* const* entries) {
  Environment environment;
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return environment;
}

std::vector<std::string> environment_entries(const Environment& environment) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment) entries.push_back(concat(name, '=', value));
  return entries;
}

std::string value_in(const Environment& environment, const std::string& name) {
  const auto entry = environment.find(name);
  return entry != environment.end() ? entry->second : "";
}

void override_with(Environment& environment, const Environment& overrides) {
  for (const auto& [name, value] : overrides) environment[name] = value;
}

void forget_enclosing_job() {
  const bool in_pmix_job = std::getenv("PMIX_NAMESPACE") != nullptr;
  for (const auto& [name, value] : parse_environment(environ)) {
    const bool is_setting = name.starts_with("PMIX_MCA_") || name == "PMIX_INSTALL_PREFIX";
    if (name.starts_with("PMI_") || (in_pmix_job && name.starts_with("PMIX_") && !is_setting)) {
      unsetenv(name.c_str());
    }
  }
}

Environment rank_variables(int rank, int size, int local_rank, int local_size) {
  Environment variables;
  const auto set = [&](int value, std::initializer_list<const char*> names) {
    for (const char* name : names) variables[name] = concat(value);
  };
  set(rank, {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK"});
  set(size, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"});
  set(local_rank, {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID",
                   "MV2_COMM_WORLD_LOCAL_RANK"});
  set(local_size, {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"});
  return variables;
}

}  // namespace skua::launcher
