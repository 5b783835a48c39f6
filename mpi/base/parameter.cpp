#include "mpi/base/parameter.hpp"

#include <algorithm>
#include <array>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/spelling.hpp"

namespace skua {
namespace {

// Each is 1024 times the one before.
constexpr std::array<std::string_view, 5> size_units = {"", "K", "M", "G", "T"};

std::optional<std::int64_t> parse_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional count = parse_integer(text.substr(0, digits));
  if (!count) return std::nullopt;
  const std::string suffix = upper_case(trim(text.substr(digits)));
  for (std::size_t power = 0; power < size_units.size(); ++power) {
    const std::string unit(size_units[power]);
    if (suffix != unit && suffix != unit + "B" && suffix != unit + "IB") continue;
    std::int64_t bytes = 0;
    if (!__builtin_mul_overflow(*count, std::int64_t{1} << (10 * power), &bytes)) return bytes;
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_number(ParameterType type, std::string_view text) {
  if (type == ParameterType::boolean) return parse_boolean(text);
  return type == ParameterType::size ? parse_size(text) : parse_integer(text);
}

std::string number_text(ParameterType type, std::int64_t number) {
  if (type == ParameterType::boolean) return number != 0 ? "true" : "false";
  std::size_t power = 0;
  while (type == ParameterType::size && number != 0 && number % 1024 == 0 && power + 1 < size_units.size()) {
    number /= 1024;
    ++power;
  }
  return concat(number, size_units[power]);
}

std::string_view unquote(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

AnyParameter::AnyParameter(ParameterRegistry& registry, std::string_view name, std::string_view text,
                           std::string_view help)
    : name_(name), help_(help), default_text_(text), text_(text) {
  registry.push_back(this);
}

AnyParameter::AnyParameter(ParameterRegistry& registry, std::string_view name, ParameterType type,
                           std::int64_t number, std::string_view help, ValidRange range)
    : AnyParameter(registry, name, number_text(type, number), help) {
  number_ = number;
  type_ = type;
  range_ = range;
  if (type == ParameterType::integer) {
    range_.high = std::min<std::int64_t>(range.high, std::numeric_limits<int>::max());
  }
}

AnyParameter::~AnyParameter() = default;

std::string AnyParameter::variable() const { return "SKUA_" + upper_case(name_); }

std::string AnyParameter::valid_values() const {
  if (type_ == ParameterType::text) return "text";
  if (type_ == ParameterType::boolean) return "true or false";
  const std::string kind = type_ == ParameterType::size ? "a size in bytes, K, M or G" : "a whole number";
  if (range_.high == ValidRange().high) return concat(kind, " from ", number_text(type_, range_.low), " up");
  return concat(kind, " from ", number_text(type_, range_.low), " to ", number_text(type_, range_.high));
}

void AnyParameter::assign(std::string_view text, std::string source) {
  if (type_ == ParameterType::text) {
    text_ = text;
  } else {
    const std::optional number = parse_number(type_, trim(text));
    if (!number || *number < range_.low || *number > range_.high) {
      fail(ErrorClass::arg, name_, " is '", text, "', but must be ", valid_values());
    }
    number_ = *number;
    text_ = number_text(type_, number_);
  }
  source_ = std::move(source);
}

AnyParameter* find_parameter(const ParameterRegistry& registry, std::string_view name) {
  const auto found = std::ranges::find(registry, lower_case(name), &AnyParameter::name);
  return found == registry.end() ? nullptr : *found;
}

void assign_from_file(const ParameterRegistry& registry, const std::string& path) {
  read_settings_file(path, [&](std::string_view line, const std::string& place) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) fail(ErrorClass::arg, "expected 'name = value', not '", line, "'");
    const std::string_view name = trim(line.substr(0, equals));
    AnyParameter* parameter = find_parameter(registry, name);
    if (parameter == nullptr) {
      const AnyParameter* nearest = nearest_parameter(registry, name);
      fail(ErrorClass::arg, "there is no parameter '", name, "'; ",
           nearest != nullptr ? concat("did you mean ", nearest->name(), "?")
                              : "skua-info --params lists them");
    }
    parameter->assign(unquote(trim(line.substr(equals + 1))), place);
  });
}

void assign_from_environment(const ParameterRegistry& registry) {
  for (AnyParameter* parameter : registry) {
    const std::string variable = parameter->variable();
    const std::optional value = environment_value(variable);
    // Job scripts clear a variable with `NAME=`, and no number is spelt that way.
    if (!value || (value->empty() && parameter->type() != ParameterType::text)) continue;
    try {
      parameter->assign(*value, variable);
    } catch (const Error& error) {
      fail(error.error_class(), variable, ": ", error.what());
    }
  }
}

}  // namespace skua
