// mpicc, mpicxx, mpifort and mpif77. The build defines which language each is for.

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "wrappers/compiler_command.hpp"

namespace {

using namespace skua;

// Counts the wrappers that this process has been, to catch a compiler that is the wrapper again.
void refuse_to_loop() {
  constexpr int deepest_nesting = 8;
  constexpr const char* variable = "SKUA_WRAPPER_DEPTH";
  const std::int64_t depth = parse_integer(environment_value(variable).value_or("")).value_or(0);
  if (depth >= deepest_nesting) {
    fail(ErrorClass::arg,
         "the compiler is this wrapper itself; set SKUA_" COMPILER_VARIABLE " to a real one");
  }
  setenv(variable, concat(depth + 1).c_str(), 1);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    const wrappers::Language language{split(COMPILER_VARIABLE " " OTHER_VARIABLES, " "), DEFAULT_COMPILER,
                                      split(COMPILER_FLAGS, " "), split(LIBRARIES, " ")};
    const auto command = wrappers::compiler_command(language, {arguments + 1, arguments + count});
    if (command.words.empty()) return std::fputs(command.answer.c_str(), stdout) < 0 ? 1 : 0;
    refuse_to_loop();
    execvp(command.words[0].c_str(), c_strings(command.words).data());
    std::fprintf(stderr, "%s: cannot run the compiler '%s': %s; SKUA_" COMPILER_VARIABLE " chooses another\n",
                 program_invocation_short_name, command.words[0].c_str(), std::strerror(errno));
    return 127;
  } catch (const Error& error) {
    std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
    return 1;
  }
}
