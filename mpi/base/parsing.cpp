#include "mpi/base/parsing.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "mpi/base/error.hpp"
#include "mpi/base/units.hpp"

namespace skua {
namespace {

constexpr std::size_t largest_settings_file = 64 * MiB;
constexpr std::size_t longest_line = MiB;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// Not std::tolower, which follows the program's locale.
std::string shift_letters(std::string_view text, char from, char to) {
  std::string shifted(text);
  for (char& letter : shifted) {
    if (letter >= from && letter <= from + ('z' - 'a')) letter = static_cast<char>(letter - from + to);
  }
  return shifted;
}

std::string read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  if (!file) fail_system("cannot read " + path);
  std::string text;
  std::array<char, 4 * KiB> block{};
  while (std::feof(file.get()) == 0) {
    const std::string_view piece(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail_system("cannot read " + path);
    if (piece.find('\0') != std::string_view::npos) fail(ErrorClass::arg, path, " is not UTF-8 text");
    text += piece;
    if (text.size() > largest_settings_file) {
      fail(ErrorClass::arg, path, " is larger than ", largest_settings_file / MiB, " MiB");
    }
  }
  return text;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    const std::string_view piece = trim(text.substr(start, end - start));
    if (!piece.empty()) pieces.emplace_back(piece);
  }
  return pieces;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::int64_t parse_integer(std::string_view what, std::string_view text, std::int64_t low,
                           std::int64_t high) {
  const std::optional number = parse_integer(text);
  if (!number || *number < low || *number > high) {
    fail(ErrorClass::arg, what, " is '", text, "', but must be a whole number from ", low, " to ", high);
  }
  return *number;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

std::optional<std::string> environment_value(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

void read_settings_file(
    const std::string& path,
    const std::function<void(std::string_view line, const std::string& place)>& read_line) {
  const std::string text = read_text(path);
  std::size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  for (int number = 1; start < text.size(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view whole_line = std::string_view(text).substr(start, end - start);
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);

    const std::string_view line = trim(whole_line.substr(0, whole_line.find('#')));
    if (line.empty()) continue;
    const std::string place = concat(path, ':', number);
    if (line.size() > longest_line) fail(ErrorClass::arg, place, ": the line is longer than 1 MiB");
    try {
      read_line(line, place);
    } catch (const Error& error) {
      fail(error.error_class(), place, ": ", error.what());
    }
  }
}

}  // namespace skua
