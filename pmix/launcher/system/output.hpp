#pragma once

#include <string_view>

namespace skua::launcher {

// Writes all of `text`, waiting as long as it takes. False, with errno set, if it cannot.
bool write_all(int descriptor, std::string_view text);

// Prints "mpirun: <message>".
void report(std::string_view message);

}  // namespace skua::launcher
