#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skua {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// The trimmed pieces of `text` between any of the `separators`, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

// Nothing unless all of `text` is a decimal number.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Throws an error that names `what` unless `text` is a number from `low` to `high`.
std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t low, std::int64_t high);

// Takes true, yes, on and 1, and their opposites, in any case.
std::optional<bool> parse_boolean(std::string_view text);

// Nothing if the variable is not set.
std::optional<std::string> environment_value(const std::string& name);

// Calls `read_line` with each line of a settings file, less `#` comments and outer blanks, and with its
// place,
// "<path>:<number>". An Error that it throws gets that place in front.
void read_settings_file(
    const std::string& path,
    const std::function<void(std::string_view line, const std::string& place)>& read_line);

}  // namespace skua
