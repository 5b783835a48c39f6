// skua-info: what is installed, what loads, and how it is set.

#include <getopt.h>

#include <array>
#include <cstdio>

#include "mpi/base/component.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "wrappers/gpu_report.hpp"

namespace {

using namespace skua;

constexpr const char* usage = R"(Usage: skua-info [OPTION]
Shows Skua's version, libraries and components, and why a component does not load.

  --gpu      Show the GPUs, how ranks share them, and the path of a message between each pair.
  --params   Show every parameter with its value, where that came from, and its meaning.
  --version  Show only the version.
  --help     Show this text.
)";

std::string version_line() { return concat("Skua MPI ", skua_version(), '\n'); }

std::string overview() {
  std::string text = concat(version_line(), "Prefix: ", install_prefix(), "\n\nLibraries:\n");
  for (const std::string& path : installed_mpi_libraries()) {
    text += concat("  ", path.substr(install_prefix().size() + 1), '\n');
  }
  text += "\nComponents:\n";
  for (const std::string& name : component_names()) {
    const LoadedComponent component = load_component(name);
    text += concat("  ", name,
                   component.interface != nullptr ? ": loads" : ": does not load: " + component.reason, '\n');
  }
  return text + "\nskua-info --params lists the parameters.\n";
}

std::string parameter_list() {
  std::string text;
  for (const AnyParameter* parameter : parameters().registry) {
    text += concat(text.empty() ? "" : "\n", parameter->name(), " = ", parameter->text(), "  # ",
                   parameter->source(), "\n  # ", parameter->help(), "\n  # ", parameter->variable(), ": ",
                   parameter->valid_values(), "; default '", parameter->default_text(), "'\n");
  }
  return text;
}

std::string answer(int count, char** arguments) {
  constexpr std::array<option, 5> options = {{{"gpu", no_argument, nullptr, 'g'},
                                              {"params", no_argument, nullptr, 'p'},
                                              {"version", no_argument, nullptr, 'V'},
                                              {"help", no_argument, nullptr, 'h'}}};
  const int choice = getopt_long_only(count, arguments, "+:hV", options.data(), nullptr);
  if (choice == '?' || optind < count) {
    fail(ErrorClass::arg, "unexpected argument ", arguments[choice == '?' ? 1 : optind], "; see --help");
  }
  switch (choice) {
    case 'g': return gpu_report();
    case 'p': return parameter_list();
    case 'V': return version_line();
    case 'h': return usage;
    default: return overview();
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return std::fputs(answer(count, arguments).c_str(), stdout) < 0 ? 1 : 0;
  } catch (const Error& error) {
    std::fprintf(stderr, "skua-info: %s\n", error.what());
    return 1;
  }
}
