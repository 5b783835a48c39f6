#pragma once

#include <functional>
#include <string>

#include "mpi/base/error.hpp"

namespace skua::testing {

// The message of the Error that `action` throws.
inline std::string error_message(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace skua::testing
