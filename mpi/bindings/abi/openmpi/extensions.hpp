#pragma once

#include "mpi/bindings/kinds/communicators.hpp"

namespace skua::bindings {

// Each is a text for people, such as "CPUs 0-3,8".
std::string cpus_at_start();
std::string allowed_cpus();
std::string online_cpus();

}  // namespace skua::bindings
