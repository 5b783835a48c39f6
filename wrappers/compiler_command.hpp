#pragma once

#include <string>
#include <vector>

namespace skua::wrappers {

using Words = std::vector<std::string>;

struct Language {
  // The ends of the variables that choose the compiler, as in SKUA_CC.
  Words variables;
  std::string default_compiler;
  // The flags that only this wrapper adds, and its libraries without -l.
  Words flags;
  Words libraries;
};

// What a wrapper is to do: run `words`, or print `answer` to a build system's question.
struct CompilerCommand {
  Words words;
  std::string answer;
};

// For a shell and for CMake, which finds a quoted path only after its flag, as in -I"/my folder".
std::string quoted(const std::string& word);

CompilerCommand compiler_command(const Language& language, const Words& arguments);

}  // namespace skua::wrappers
