#pragma once

#include "mpi/base/parameter.hpp"
#include "mpi/datatype/predefined_type.hpp"
#include "mpi/tool/categories.hpp"

namespace skua::tool {

// A parameter as MPI_T shows it. It can be written until MPI starts, which is when the library reads it.
struct ControlVariable {
  PredefinedType type() const;
  // In elements of that type.
  int count() const;
  const Enumeration* enumeration() const;
  Verbosity verbosity() const;

  void read(void* buffer) const;
  void write(const void* buffer) const;

  std::string_view name;
  Scope scope;
  AnyParameter& parameter;
};

std::span<const ControlVariable> control_variables();

inline auto& control_handles() { return everlasting<Registry<const ControlVariable*>>(); }

}  // namespace skua::tool
