#pragma once

#include <string_view>

#include "mpi/base/parameter.hpp"

namespace skua {

// The parameter that `name` is a slip of the fingers away from, if there is one. Ignores case.
const AnyParameter* nearest_parameter(const ParameterRegistry& registry, std::string_view name);

// Tells of each SKUA_ variable that is nearly a parameter's. Others may well be the user's own.
void warn_of_misspelt_variables(const ParameterRegistry& registry);

}  // namespace skua
