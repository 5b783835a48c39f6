#pragma once

// The names and texts of the predefined error classes.
namespace skua::error_codes {

struct Builtin {
  const char* name;
  const char* text;
};

// Null for any other code.
const Builtin* find_builtin(int code);

}  // namespace skua::error_codes
