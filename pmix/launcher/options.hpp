#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pmix/launcher/request.hpp"

namespace skua::launcher {

// What an option acts on.
struct OptionUse {
  JobRequest& job;
  // The program that the option stands before.
  AppRequest& app;
  std::vector<std::string> values;
  // A file that holds more of the command line.
  std::string& app_file;
};

// A row of the table that drives both the parser and --help. A row without `apply` is a heading.
struct Option {
  // Spellings, parted by blanks. Each works with one dash or two.
  std::string_view names;
  // A word for each value that follows. One in brackets is a folder that may be left out.
  std::string_view values;
  std::string_view help;
  void (*apply)(OptionUse& use) = nullptr;
};

std::span<const Option> options();

std::string help_text(std::string_view command_name);

}  // namespace skua::launcher
