#pragma once

#include <gtest/gtest.h>

#include "mpi/base/error.hpp"

namespace skua {

// The class of the Error that `action` throws.
ErrorClass thrown_by(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.error_class();
  }
  return ErrorClass::success;
}

}  // namespace skua
