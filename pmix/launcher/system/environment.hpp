#pragma once

#include <map>
#include <string>
#include <vector>

namespace skua::launcher {

// Environment variables by name.
using Environment = std::map<std::string, std::string>;

// Reads a null-terminated array of "name=value".
Environment parse_environment(const char* const* entries);

std::vector<std::string> environment_entries(const Environment& environment);

// Empty if it is not set.
std::string value_in(const Environment& environment, const std::string& name);

void override_with(Environment& environment, const Environment& overrides);

// Takes from this process what an enclosing job's launcher has set, so that mpirun works inside a rank.
void forget_enclosing_job();

// The variables in which job scripts written for Open MPI, Hydra and MVAPICH look for their place.
Environment rank_variables(int rank, int size, int local_rank, int local_size);

}  // namespace skua::launcher
