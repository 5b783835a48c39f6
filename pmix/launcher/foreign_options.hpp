#pragma once

#include <string>

#include "pmix/launcher/request.hpp"

// Other MPIs' settings that stand for an option of mpirun. mpi/base/foreign_settings.hpp has those that stand
// for a parameter.
namespace skua::launcher {

// Acts as the option that the variable stands for, if there is one and it takes the value.
void apply_foreign_variable(JobRequest& job, const std::string& variable, const std::string& value);
// The same for all of the environment. It comes before the command line, which so has the last word.
void apply_foreign_variables(JobRequest& job);

// --mca, whose name may be Skua's or Open MPI's.
void apply_mca(JobRequest& job, const std::string& name, const std::string& value);

}  // namespace skua::launcher
