#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace skua {

class AnyParameter;
using ParameterRegistry = std::vector<AnyParameter*>;

enum class ParameterType { boolean, integer, size, text };

// The values that a number or a size may take, both ends included.
struct ValidRange {
  std::int64_t low = 0;
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

// A setting as tools see it: by name, and with its values as text.
class AnyParameter {
 public:
  AnyParameter(const AnyParameter&) = delete;
  AnyParameter& operator=(const AnyParameter&) = delete;

  std::string_view name() const { return name_; }
  std::string_view help() const { return help_; }
  ParameterType type() const { return type_; }
  // SKUA_<NAME>.
  std::string variable() const;
  // Such as "a whole number from 1 to 16".
  std::string valid_values() const;

  const std::string& default_text() const { return default_text_; }
  const std::string& text() const { return text_; }
  // The value of any type but text.
  std::int64_t number() const { return number_; }
  // "default", "<file>:<line>" or the variable's name.
  const std::string& source() const { return source_; }

  // Throws, and keeps the old value, unless `text` is a valid one.
  void assign(std::string_view text, std::string source);

 protected:
  AnyParameter(ParameterRegistry& registry, std::string_view name, ParameterType type, std::int64_t number,
               std::string_view help, ValidRange range);
  AnyParameter(ParameterRegistry& registry, std::string_view name, std::string_view text,
               std::string_view help);
  ~AnyParameter();

 private:
  std::int64_t number_ = 0;
  std::string_view name_;
  std::string_view help_;
  ParameterType type_ = ParameterType::text;
  ValidRange range_;
  std::string default_text_;
  std::string text_;
  std::string source_ = "default";
};

// A setting of type T: bool, int, std::size_t (a size in bytes) or std::string.
template <class T>
class Parameter : public AnyParameter {
 public:
  Parameter(ParameterRegistry& registry, std::string_view name, T default_value, std::string_view help,
            ValidRange range = {})
      : AnyParameter(registry, name, type_of_value, static_cast<std::int64_t>(default_value), help, range) {}

  T operator*() const { return static_cast<T>(number()); }

 private:
  static_assert(std::is_same_v<T, bool> || std::is_same_v<T, int> || std::is_same_v<T, std::size_t>);
  static constexpr ParameterType type_of_value = std::is_same_v<T, bool>  ? ParameterType::boolean
                                                 : std::is_same_v<T, int> ? ParameterType::integer
                                                                          : ParameterType::size;
};

template <>
class Parameter<std::string> : public AnyParameter {
 public:
  Parameter(ParameterRegistry& registry, std::string_view name, std::string_view default_value,
            std::string_view help)
      : AnyParameter(registry, name, default_value, help) {}

  const std::string& operator*() const { return text(); }
  const std::string* operator->() const { return &text(); }
};

// Ignores case. Null if there is no such parameter.
AnyParameter* find_parameter(const ParameterRegistry& registry, std::string_view name);

// Reads a file of `name = value` lines.
void assign_from_file(const ParameterRegistry& registry, const std::string& path);

// Reads the SKUA_<NAME> variables.
void assign_from_environment(const ParameterRegistry& registry);

}  // namespace skua
