// Prints mpirun's options and the parameters for packaging/manual: one to a line, with tabs between its
// cells.

#include <cstdio>

#include "mpi/base/parameters.hpp"
#include "mpi/base/text.hpp"
#include "pmix/launcher/options.hpp"

int main() {
  using namespace skua;
  std::string text;
  for (const launcher::Option& option : launcher::options()) {
    text += concat("option\t", option.names, '\t', option.values, '\t', option.help, '\n');
  }
  const Parameters defaults;
  for (const AnyParameter* parameter : defaults.registry) {
    text += concat("parameter\t", parameter->name(), '\t', parameter->default_text(), '\t',
                   parameter->valid_values(), '\t', parameter->help(), '\n');
  }
  return std::fputs(text.c_str(), stdout) < 0 ? 1 : 0;
}
