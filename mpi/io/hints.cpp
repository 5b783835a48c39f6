#include "mpi/io/hints.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include "mpi/base/parsing.hpp"
#include "mpi/base/units.hpp"

namespace skua::io {
namespace {

constexpr std::string_view truths[] = {"false", "true"};
constexpr std::string_view switches[] = {"automatic", "enable", "disable"};

// A value is one of `words`, which stands for its position, or else a number.
struct Definition {
  const char* key;
  std::int64_t initial;
  std::span<const std::string_view> words;
  std::int64_t lowest = 4 * KiB;
  std::int64_t highest = 1024 * MiB;
  int base = 10;

  std::optional<std::int64_t> parse(std::string_view text) const {
    if (!words.empty()) {
      const auto word = std::ranges::find(words, lower_case(text));
      return word == words.end() ? std::nullopt : std::optional(word - words.begin());
    }
    std::int64_t number = 0;
    const auto [end, fault] = std::from_chars(text.begin(), text.end(), number, base);
    if (fault != std::errc{} || end != text.end() || number < 0) return std::nullopt;
    return std::clamp(number, lowest, highest);
  }

  std::string format(std::int64_t value) const {
    if (!words.empty()) return std::string(words[value]);
    char digits[24];
    return (base == 8 ? "0" : "") +
           std::string(digits, std::to_chars(digits, std::end(digits), value, base).ptr);
  }
};

// In the order of Hint.
constexpr Definition definitions[] = {
    {"cb_buffer_size", 4 * MiB},         {"cb_nodes", INT32_MAX, {}, 1, INT32_MAX},
    {"collective_buffering", 1, truths}, {"file_perm", 0666, {}, 0, 0777, 8},
    {"ind_rd_buffer_size", 256 * KiB},   {"ind_wr_buffer_size", 512 * KiB},
    {"romio_cb_read", 0, switches},      {"romio_cb_write", 0, switches},
    {"romio_ds_read", 0, switches},      {"romio_ds_write", 0, switches},
    {"skua_locked_access", 0, truths},   {"skua_mapped_writes", 1, truths},
};
static_assert(std::size(definitions) == static_cast<std::size_t>(Hint::count));

}  // namespace

Hints::Hints() { std::ranges::transform(definitions, values.begin(), &Definition::initial); }

void Hints::take(const Info& given) {
  if (given.size() == 0) return;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::optional<std::string> text = given.get(definitions[i].key);
    if (text) values[i] = definitions[i].parse(trim(*text)).value_or(values[i]);
  }
}

Ref<Info> Hints::info() const {
  Ref<Info> info = make_ref<Info>();
  for (std::size_t i = 0; i < values.size(); ++i)
    info->set(definitions[i].key, definitions[i].format(values[i]));
  return info;
}

}  // namespace skua::io
