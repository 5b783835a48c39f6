#pragma once

#include <string>
#include <vector>

// The mpirun that a singleton starts when it first needs a launcher's services.
namespace skua::pmix {

// Starts it if need be. Returns the "NAME=value" entries that lead PMIx to it.
const std::vector<std::string>& contact_own_launcher();

// Before this process ends in a failure: gives that mpirun, if there is one, a moment to tell why.
void dismiss_own_launcher();

}  // namespace skua::pmix
