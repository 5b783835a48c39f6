#pragma once

#include <string>
#include <string_view>

// Error classes and codes, numbered as in the standard ABI. A failed call returns a plain class, so that
// programs may compare it. These functions are thread-safe and work before initialization.
namespace skua::error_codes {

// Classes and codes that a program adds start here, above MPI_ERR_LASTCODE.
inline constexpr int first_added = 16384;

bool exists(int code);

// These throw MPI_ERR_ARG for a code that does not exist.
int class_of(int code);
// The code's text and, if this thread's last failure with that code is known, the call and the cause.
std::string describe(int code);

// "MPI_ERR_RANK", or for any other code its number and the text that the program gave it.
std::string name(int code);

// Keeps the cause of a failure for describe().
void remember(int code, std::string_view cause);

int add_class();
int add_code(int error_class);
void set_text(int code, std::string_view text);
void remove_class(int error_class);
void remove_code(int code);
void remove_text(int code);
// The value of MPI_LASTUSEDCODE: no class is greater.
int last_used();

}  // namespace skua::error_codes
