#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mpi/base/parameter.hpp"

// Settings that job scripts make for other MPIs. docs/migrating.md lists those that count here.
namespace skua {

// The variables that the `names`, parted by blanks, stand for. One in lower case is Open MPI's, which has
// two.
std::vector<std::string> foreign_variables(std::string_view names);

// Gives parameters that are still at their defaults what the other MPIs' variables ask for. A value that
// Skua cannot use is passed over.
void assign_from_other_mpis(const ParameterRegistry& registry);

}  // namespace skua
