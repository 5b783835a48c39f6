#include "mpi/tool/control_variables.hpp"

#include <cstring>

#include "mpi/base/parameters.hpp"
#include "mpi/core/runtime.hpp"

namespace skua::tool {
namespace {

// A text may be replaced by another that fits this, with its terminator.
constexpr std::size_t text_capacity = 2048;

template <class Number>
void store(void* buffer, Number number) {
  std::memcpy(buffer, &number, sizeof number);
}

template <class Number>
Number load(const void* buffer) {
  Number number{};
  std::memcpy(&number, buffer, sizeof number);
  return number;
}

}  // namespace

// What MPI_T has once said of a variable must stay so. A tool that comes late is told that it cannot write.
std::span<const ControlVariable> control_variables() {
  auto& variables = everlasting<std::vector<ControlVariable>>();
  if (!variables.empty()) return variables;
  for (AnyParameter* parameter : parameters().registry) {
    const Scope scope = runtime::has_started() ? Scope::read_only : Category::of(parameter->name()).scope;
    variables.push_back({parameter->name(), scope, *parameter});
  }
  return variables;
}

PredefinedType ControlVariable::type() const {
  switch (parameter.type()) {
    case ParameterType::text: return PredefinedType::mpi_char;
    case ParameterType::size: return PredefinedType::mpi_unsigned_long_long;
    default: return PredefinedType::mpi_int;
  }
}

int ControlVariable::count() const {
  if (parameter.type() != ParameterType::text) return 1;
  return static_cast<int>(std::max(text_capacity, parameter.text().size() + 1));
}

const Enumeration* ControlVariable::enumeration() const {
  static const auto& boolean = *new Enumeration{"boolean", {"false", "true"}};
  return parameter.type() == ParameterType::boolean ? &boolean : nullptr;
}

Verbosity ControlVariable::verbosity() const {
  return parameter.type() == ParameterType::text ? Verbosity::user_basic : Verbosity::tuner_basic;
}

void ControlVariable::read(void* buffer) const {
  if (parameter.type() == ParameterType::text) {
    std::memcpy(buffer, parameter.text().c_str(), parameter.text().size() + 1);
  } else if (parameter.type() == ParameterType::size) {
    store<unsigned long long>(buffer, parameter.number());
  } else {
    store<int>(buffer, static_cast<int>(parameter.number()));
  }
}

void ControlVariable::write(const void* buffer) const {
  if (runtime::has_started()) {
    fail(ErrorClass::tool_cvar_set_never, name, " can be set only before MPI is first initialized");
  }
  if (scope == Scope::read_only) fail(ErrorClass::tool_cvar_set_never, name, " is read-only");
  const std::string text = parameter.type() == ParameterType::text ? static_cast<const char*>(buffer)
                           : parameter.type() == ParameterType::size
                               ? concat(load<unsigned long long>(buffer))
                               : concat(load<int>(buffer));
  if (text.size() >= text_capacity) {
    fail(ErrorClass::arg, name, " has ", text.size(), " characters, but may have ", text_capacity - 1);
  }
  parameter.assign(text, "MPI_T_cvar_write");
}

}  // namespace skua::tool
