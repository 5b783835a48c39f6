#pragma once

#include <string>

// What skua-info says about running programs that were built with another MPI.
namespace skua {

// Shell commands that make programs load Skua as they do under mpirun.
std::string redirect_commands();

struct ProgramReport {
  std::string text;
  bool lacks_something = false;
};

// Which ABI a program or a library needs, and what Skua lacks for it. The program does not run.
ProgramReport check_program(const std::string& name);

}  // namespace skua
