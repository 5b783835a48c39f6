#pragma once

#include <optional>

#include "mpi/profile/results.hpp"

// From addresses of calls to places in the program. It avoids dladdr, which reads every symbol of a library
// for each address, and reads debugging information only if the program has some.
namespace skua::profile {

// A call of `function` that returns to `address`. Nothing if that lies in one of MPI's own libraries.
std::optional<Account> site_at(const char* function, std::uintptr_t address);

// Such as "solver.c:12 in exchange" or, without debugging information, "solver+0x1a2b in exchange".
using PlaceNames = std::map<Account, std::string>;
PlaceNames name_places(const Costs& sites);

}  // namespace skua::profile
