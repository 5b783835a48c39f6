#include "pmix/launcher/command_line.hpp"

#include <getopt.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "pmix/launcher/failure.hpp"
#include "pmix/launcher/foreign_options.hpp"
#include "pmix/launcher/options.hpp"
#include "pmix/launcher/system/program.hpp"

namespace skua::launcher {
namespace {

using Words = std::vector<std::string>;

bool is_optional(const Option& option) { return option.values.starts_with('['); }

// The option table as getopt wants it: a row for each spelling.
class Spellings {
 public:
  Spellings() {
    for (const Option& option : options()) {
      for (std::string& name : split(option.names, " ")) {
        names_.push_back(std::move(name));
        options_.push_back(&option);
      }
    }
    for (std::size_t row = 0; row < names_.size(); ++row) {
      const int needs = is_optional(*options_[row]) ? optional_argument : required_argument;
      rows_.push_back({names_[row].c_str(), options_[row]->values.empty() ? no_argument : needs});
    }
    rows_.push_back({});
  }

  // The next option of `arguments`, or null after the last.
  const Option* next(const std::vector<char*>& arguments) const {
    const int count = static_cast<int>(arguments.size()) - 1;
    const int position = std::max(optind, 1);
    int row = -1;
    // With the short option, "-n4" works too.
    const int found = getopt_long_only(count, arguments.data(), "+:n:", rows_.data(), &row);
    if (found == -1) return nullptr;
    const std::string_view word = arguments[position];
    if (found == 'n' && (word == "-n" || parse_integer(optarg)))
      return options_[std::ranges::find(names_, "n") - names_.begin()];
    // getopt takes abbreviations, which would read another MPI's option as one of ours.
    const std::string_view name = word.substr(0, word.find('=')).substr(word.starts_with("--") ? 2 : 1);
    if (std::ranges::count(names_, name) == 0) fail(ErrorClass::arg, "unknown option ", word, "; see --help");
    if (found != 0) fail(ErrorClass::arg, word, found == ':' ? " needs a value" : " takes no value");
    return options_[row];
  }

 private:
  Words names_;
  std::vector<const Option*> options_;
  std::vector<::option> rows_;
};

bool is_program(const std::string& word, const OptionUse& use) try {
  const AppRequest& given = use.job.apps.empty() ? use.job.defaults : use.app;
  find_program(word, concat(given.search_path, ':', environment_value("PATH").value_or("")), given.folder);
  return true;
} catch (const ProgramError&) {
  return false;
}

// The next word is the folder, unless it is an option, a program or the last.
Words take_optional_folder(const Words& words, const OptionUse& use) {
  if (optarg != nullptr) return {optarg};
  if (optind + 1 >= std::ssize(words) || words[optind].starts_with('-')) return {};
  const std::string& word = words[optind];
  if (!is_program(word, use)) return {words[optind++]};
  if (std::error_code ignored; std::filesystem::is_directory(word, ignored)) {
    fail(ErrorClass::arg, "'", word, "' is both a folder and a program; write ./", word,
         " for the folder, or -- before the program");
  }
  return {};
}

Words take_values(const Option& option, const Words& words, const OptionUse& use) {
  if (option.values.empty()) return {};
  if (is_optional(option)) return take_optional_folder(words, use);
  Words values = {optarg};
  // "NAME=VALUE" may stand for both words.
  const bool joined = values[0].find('=') != std::string::npos && option.names.ends_with("env");
  if (split(option.values, " ").size() == 2 && !joined) {
    if (optind == std::ssize(words)) fail(ErrorClass::arg, "expected ", option.values);
    values.push_back(words[optind++]);
  }
  return values;
}

// Reads one program with its options, and gives the name of an app file if it stands in their place.
std::string read_app(JobRequest& job, Words words) {
  static const Spellings spellings;
  words.insert(words.begin(), "mpirun");
  const std::vector<char*> arguments = c_strings(words);
  AppRequest app;
  std::string app_file;
  optind = 0;
  for (int position = 1; const Option* option = spellings.next(arguments); position = optind) {
    try {
      OptionUse use{job, app, {}, app_file};
      use.values = take_values(*option, words, use);
      option->apply(use);
    } catch (const Error& error) {
      fail(error.error_class(), words[position], ": ", error.what());
    }
    if (job.action != JobRequest::Action::run) return "";
  }
  app.command.assign(words.begin() + optind, words.end());
  if (app_file.empty()) {
    if (app.command.empty()) fail(ErrorClass::arg, "no program to run; see --help");
    job.apps.push_back(std::move(app));
  } else if (!app.command.empty()) {
    fail(ErrorClass::arg, "the programs are in ", app_file, ", so '", app.command[0], "' cannot follow");
  }
  return app_file;
}

// Gives the names of the app files among them.
Words read_apps(JobRequest& job, const Words& words) {
  Words app_files;
  for (auto start = words.begin(); job.action == JobRequest::Action::run; ++start) {
    const auto end = std::find(start, words.end(), ":");
    std::string app_file = read_app(job, Words(start, end));
    if (!app_file.empty()) app_files.push_back(std::move(app_file));
    start = end;
    if (end == words.end() || end + 1 == words.end()) break;
  }
  return app_files;
}

}  // namespace

JobRequest parse_command_line(const Words& words) {
  JobRequest job;
  apply_foreign_variables(job);
  if (const std::string size = environment_value("MPIEXEC_UNIVERSE_SIZE").value_or(""); !size.empty()) {
    job.universe_size = parse_count("MPIEXEC_UNIVERSE_SIZE", size);
  }
  const std::string timeout = environment_value("MPIEXEC_TIMEOUT").value_or("");
  if (!timeout.empty()) {
    job.timeout_seconds =
        std::max(0, static_cast<int>(parse_integer("MPIEXEC_TIMEOUT", timeout, -1, INT_MAX)));
  }
  for (const std::string& path : read_apps(job, words)) {
    read_settings_file(path, [&](std::string_view line, const std::string&) {
      if (!read_apps(job, split(line, " \t")).empty())
        fail(ErrorClass::arg, "an app file cannot name another");
    });
    if (job.apps.empty()) fail(ErrorClass::arg, path, " names no program");
  }
  return job;
}

}  // namespace skua::launcher
