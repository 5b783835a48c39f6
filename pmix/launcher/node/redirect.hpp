#pragma once

#include <string>

#include "pmix/launcher/system/environment.hpp"

namespace skua::launcher {

// Holds the paths, parted by colons, that the audit library loads in place of libraries of the same name.
inline constexpr char redirect_variable[] = "SKUA_REDIRECT_LIBRARIES";

// Makes `program`, and whatever it starts, load this install's MPI libraries whichever ones it asks for.
void redirect_libraries(Environment& environment, const std::string& program);

}  // namespace skua::launcher
