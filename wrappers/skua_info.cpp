// skua-info: what is installed, what loads, and how it is set.

#include <getopt.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>

#include "mpi/base/component.hpp"
#include "mpi/base/descriptor.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/spelling.hpp"
#include "wrappers/compatibility.hpp"
#include "wrappers/gpu_report.hpp"

namespace {

using namespace skua;

constexpr const char* usage = R"(Usage: skua-info [OPTION]
Shows Skua's version, libraries and components, and why a component does not load.

  --check PROGRAM
             Say which MPI's ABI a program or library needs, and what Skua lacks for it. It does not run.
  --env      Print shell commands that make programs load Skua under another launcher, such as srun.
  --gpu      Show the GPUs, how ranks share them, and the path of a message between each pair.
  --params   Show every parameter with its value, where that came from, and its meaning.
  --version  Show only the version.
  --help     Show this text.
)";

std::string version_line() { return concat("Skua MPI ", skua_version(), '\n'); }

// In a process of its own, because one component's libraries may clash with another's that no job loads with
// it.
std::string try_component(const std::string& name) {
  parameters();  // a bad setting is this process's to report
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) fail_system("cannot start a process");
  if (child == 0) {
    const LoadedComponent component = load_component(name);
    const std::string verdict =
        component.interface != nullptr ? "loads" : "does not load: " + component.reason;
    _exit(write(ends[1], verdict.data(), verdict.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  const Descriptor answer(ends[0]);
  std::array<char, PIPE_BUF> verdict{};
  const ssize_t length = read(answer.get(), verdict.data(), verdict.size());
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return length > 0 ? std::string(verdict.data(), length) : "does not load: it crashes";
}

std::string overview() {
  std::string text = concat(version_line(), "Prefix: ", install_prefix(), "\n\nLibraries:\n");
  for (const std::string& path : installed_mpi_libraries()) {
    text += concat("  ", path.substr(install_prefix().size() + 1), '\n');
  }
  text += "\nComponents:\n";
  for (const std::string& name : component_names())
    text += concat("  ", name, ": ", try_component(name), '\n');
  return text + "\nskua-info --params lists the parameters.\n";
}

std::string parameter_list() {
  warn_of_misspelt_variables(parameters().registry);
  std::string text;
  for (const AnyParameter* parameter : parameters().registry) {
    text += concat(text.empty() ? "" : "\n", parameter->name(), " = ", parameter->text(), "  # ",
                   parameter->source(), "\n  # ", parameter->help(), "\n  # ", parameter->variable(), ": ",
                   parameter->valid_values(), "; default '", parameter->default_text(), "'\n");
  }
  return text;
}

std::string answer(int count, char** arguments, int& status) {
  constexpr std::array<option, 7> options = {{{"check", required_argument, nullptr, 'c'},
                                              {"env", no_argument, nullptr, 'e'},
                                              {"gpu", no_argument, nullptr, 'g'},
                                              {"params", no_argument, nullptr, 'p'},
                                              {"version", no_argument, nullptr, 'V'},
                                              {"help", no_argument, nullptr, 'h'}}};
  const int choice = getopt_long_only(count, arguments, "+:hV", options.data(), nullptr);
  if (choice == ':') fail(ErrorClass::arg, "--check needs a program");
  if (choice == '?' || optind < count) {
    fail(ErrorClass::arg, "unexpected argument ", arguments[choice == '?' ? 1 : optind], "; see --help");
  }
  switch (choice) {
    case 'c': {
      const ProgramReport report = check_program(optarg);
      status = report.lacks_something ? 1 : 0;
      return report.text;
    }
    case 'e': return redirect_commands();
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
    int status = 0;
    return std::fputs(answer(count, arguments, status).c_str(), stdout) < 0 ? 1 : status;
  } catch (const Error& error) {
    std::fprintf(stderr, "skua-info: %s\n", error.what());
    return 1;
  }
}
