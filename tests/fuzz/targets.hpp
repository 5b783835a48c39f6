#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skua::fuzz {

// A parser, which must either read any bytes or refuse them with an Error.
struct Target {
  std::string_view name;
  void (*parse)(std::string_view input);
  // Valid inputs to start from.
  std::vector<std::string> samples;

  // Writes a file in the current folder, and reads none outside it. Throws if the parser misbehaves.
  bool accepts(std::string_view input) const;
};

const std::vector<Target>& targets();

}  // namespace skua::fuzz
