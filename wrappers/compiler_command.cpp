#include "wrappers/compiler_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <initializer_list>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::wrappers {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, word) > 0;
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string include_folder() { return install_prefix() + "/include"; }
std::string library_folder() { return install_prefix() + "/lib"; }

Words compile_flags(const Language& language) { return Words{"-I" + include_folder()} + language.flags; }

bool is_nvcc(const Words& compiler) {
  return std::ranges::any_of(compiler,
                             [](const std::string& word) { return ('/' + word).ends_with("/nvcc"); });
}

Words run_path(const std::string& folder, const Words& compiler) {
  // nvcc knows no -Wl, and gives a linker option to a shell as it is.
  if (is_nvcc(compiler)) return {"-Xlinker", "-rpath", "-Xlinker", quoted(folder)};
  // -Wl would split the folder's name at a comma.
  if (folder.find(',') != std::string::npos) return {"-Xlinker", "-rpath", "-Xlinker", folder};
  return {"-Wl,-rpath", "-Wl," + folder};
}

Words link_flags(const Language& language, const Words& compiler) {
  Words flags = Words{"-L" + library_folder()} + run_path(library_folder(), compiler);
  for (const std::string& library : language.libraries) flags.push_back("-l" + library);
  return flags;
}

// It may be several words, as in "ccache gcc".
Words chosen_compiler(const Language& language) {
  for (const char* family : {"SKUA_", "OMPI_", "MPICH_"}) {
    for (const std::string& variable : language.variables) {
      Words words = split(environment_value(family + variable).value_or(""), " \t");
      if (!words.empty()) return words;
    }
  }
  // The build's own compiler may be gone: it was a build tool's temporary script, or on another machine.
  const std::string& built_with = language.default_compiler;
  return {access(built_with.c_str(), X_OK) == 0 ? built_with : built_with.substr(built_with.rfind('/') + 1)};
}

bool will_link(const Words& arguments) {
  const auto stops_early = [](const std::string& word) {
    return is_one_of(
        word, {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--analyze", "--precompile", "--genco"});
  };
  // Without one, as in `mpicc -v`, our library would make the compiler link an empty program.
  const auto is_input = [](const std::string& word) {
    return !word.starts_with('-') || word == "-" || word.starts_with("-l") || word.starts_with("-Wl,");
  };
  return std::ranges::none_of(arguments, stops_early) && std::ranges::any_of(arguments, is_input);
}

std::string line_of(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + quoted(word);
  return line + '\n';
}

// Open MPI's --showme:<topic>.
std::string show(std::string_view topic, const Language& language, const Words& compiler) {
  if (topic == "compile") return line_of(compile_flags(language));
  if (topic == "link") return line_of(link_flags(language, compiler));
  if (topic == "command") return line_of(compiler);
  if (topic == "incdirs") return line_of({include_folder()});
  if (topic == "libdirs") return line_of({library_folder()});
  if (topic == "libs") return line_of(language.libraries);
  if (topic == "version") return concat("Skua MPI ", skua_version(), '\n');
  fail(ErrorClass::arg, "--showme:", topic,
       " is not one of compile, link, command, incdirs, libdirs, libs, version");
}

}  // namespace

std::string quoted(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'`\\$&|;<>()[]{}*?#~!") == std::string::npos) return word;
  const std::size_t flag = word.starts_with("-Wl,")                           ? 4
                           : word.starts_with("-I") || word.starts_with("-L") ? 2
                                                                              : 0;
  std::string text = word.substr(0, flag) + '"';
  for (const char character : word.substr(flag)) {
    if (std::string_view("\"`\\$").find(character) != std::string_view::npos) text += '\\';
    text += character;
  }
  return text + '"';
}

CompilerCommand compiler_command(const Language& language, const Words& arguments) {
  const auto names_compiler = [&](const std::string& word) {
    return std::ranges::any_of(language.variables, [&](const std::string& variable) {
      return word.starts_with(concat('-', lower_case(variable), '='));
    });
  };
  Words compiler = chosen_compiler(language);
  Words passed;
  std::string question;
  for (const std::string& word : arguments) {
    const std::string option = word.starts_with("--") ? word.substr(1) : word;
    if (option.starts_with("-showme:") || is_one_of(option, {"-show", "-showme", "-compile-info",
                                                             "-compile_info", "-link-info", "-link_info"})) {
      question = option;
    } else if (names_compiler(word)) {
      compiler = split(word.substr(word.find('=') + 1), " \t");
      if (compiler.empty()) fail(ErrorClass::arg, word, " names no compiler");
    } else if (!is_one_of(word, {"-mpi-abi", "-mpi_abi"})) {
      passed.push_back(word);
    }
  }
  if (question.starts_with("-showme:"))
    return {.answer = show(question.substr(question.find(':') + 1), language, compiler)};

  const bool links = will_link(passed) || (!question.empty() && passed.empty());
  Words words = compiler + compile_flags(language) + passed;
  if (links && !question.starts_with("-compile")) words = words + link_flags(language, compiler);
  if (!question.empty()) return {.answer = line_of(words)};
  return {.words = words};
}

}  // namespace skua::wrappers
