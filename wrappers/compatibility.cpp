#include "wrappers/compatibility.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/node/redirect.hpp"
#include "wrappers/compiler_command.hpp"

namespace skua {
namespace {

using wrappers::quoted;

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string::npos; }

std::string find_file(const std::string& name) {
  if (!contains(name, "/")) {
    for (const std::string& folder : split(environment_value("PATH").value_or("") + ":.", ":")) {
      std::string path = concat(folder, '/', name);
      if (struct stat file{}; stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode)) return path;
    }
  }
  if (access(name.c_str(), R_OK) != 0) fail_system("cannot read " + name);
  return name;
}

// What the loader finds when it links the program, redirected, to all its libraries and then stops.
std::string trace_loading(const std::string& path) {
  const std::string command = concat(redirect_commands(), "LC_ALL=C exec ldd -r -- ", quoted(path), " 2>&1");
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): every word is quoted.
  if (pipe == nullptr) fail_system("cannot run ldd");
  std::string text;
  for (int character = 0; (character = std::fgetc(pipe)) != EOF;) text += static_cast<char>(character);
  const int status = pclose(pipe);
  if (contains(text, "not a dynamic executable") || contains(text, "statically linked")) {
    fail(ErrorClass::arg, path,
         " is a script, or is linked statically or for another machine. Name the program ",
         "or library that calls MPI; one with its MPI linked in must be built again with mpicc");
  }
  if (status != 0 && !contains(text, "=>")) fail(ErrorClass::other, "ldd failed: ", trim(text));
  return text;
}

// A library such as a Python module rightly leaves other symbols to the program that loads it.
bool is_of_mpi(std::string_view symbol) {
  const std::string word = lower_case(symbol);
  const std::string_view name =
      std::string_view(word).substr(std::min(word.find_first_not_of('_'), word.size()));
  constexpr std::string_view starts[] = {"mpi", "pmpi", "qmpi", "ompi", "opal_", "mca_"};
  return contains(symbol, "3MPI") ||
         std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

std::string abi_of(std::string_view library) {
  library.remove_prefix(install_prefix().size());
  if (contains(library, "/openmpi/")) return "Open MPI";
  return contains(library, "/mpich/") ? "MPICH" : "standard";
}

std::string section(const char* title, const std::set<std::string>& lines) {
  std::string text = lines.empty() ? "" : concat(title, ":\n");
  for (const std::string& line : lines) text += concat("  ", line, '\n');
  return text;
}

}  // namespace

std::string redirect_commands() {
  launcher::Environment redirected = launcher::parse_environment(environ);
  launcher::redirect_libraries(redirected, "");
  std::string text;
  for (const char* name : {"LD_AUDIT", launcher::redirect_variable, "GLIBC_TUNABLES"}) {
    text += concat("export ", name, '=', quoted(redirected[name]), '\n');
  }
  return text;
}

ProgramReport check_program(const std::string& name) {
  const std::string path = find_file(name);
  const std::vector<std::string> own = installed_mpi_libraries();
  std::set<std::string> abis;
  std::set<std::string> replaced;
  std::set<std::string> kept;
  std::set<std::string> absent;
  std::set<std::string> symbols;
  for (const std::string& line : split(trace_loading(path), "\n")) {
    constexpr std::string_view undefined = "undefined symbol: ";
    const std::string first_word = line.substr(0, line.find(' '));
    const auto found =
        std::ranges::find_if(own, [&](const std::string& file) { return contains(line, file + " ("); });
    if (line.starts_with(undefined)) {
      const std::vector<std::string> parts = split(line.substr(undefined.size()), "\t");
      if (is_of_mpi(parts.front())) symbols.insert(concat(parts.front(), ' ', parts.back()));
    } else if (found != own.end()) {
      abis.insert(abi_of(*found));
      replaced.insert(*found);
    } else if (line.ends_with("=> not found")) {
      absent.insert(first_word);
    } else if (first_word.starts_with("libmpi.") || first_word.starts_with("libmpi_") ||
               first_word.starts_with("libmpich") || first_word.starts_with("libmpifort")) {
      kept.insert(line.substr(0, line.rfind(" (")));
    }
  }
  std::string text;
  for (const std::string& abi : abis) text += concat(path, " needs the ", abi, " ABI.\n");
  if (abis.size() > 1) text += "One process cannot use more than one.\n";
  text += section("Skua's libraries that it loads", replaced) +
          section("MPI libraries that Skua cannot replace", kept) +
          section("Libraries that were not found", absent) + section("Symbols that Skua lacks", symbols);
  const bool lacks = abis.size() > 1 || !kept.empty() || !absent.empty() || !symbols.empty();
  if (!lacks) {
    text += abis.empty() ? path + " links to no MPI. If it loads one later, check the library that does.\n"
                         : "Skua has everything that it needs.\n";
  }
  return {text, lacks};
}

}  // namespace skua
