#pragma once

#include "mpi/profile/results.hpp"

namespace skua::profile {

// Such as "solver.c:12 in exchange" or, without debugging information, "solver+0x1a2b in exchange".
using PlaceNames = std::map<Account, std::string>;
PlaceNames name_places(const Costs& sites);

}  // namespace skua::profile
