#include "mpi/bindings/kinds/values.hpp"

#include <algorithm>

#include "constant_lists.h"
#include "mpi/core/error_codes.hpp"

namespace skua::bindings {
namespace {

// In the order of ErrorClass.
constexpr int error_classes[] = {SKUA_ERROR_CLASSES};
constexpr int class_count = std::size(error_classes);
static_assert(class_count == static_cast<int>(ErrorClass::revoked) + 1);
constexpr int tool_errors[] = {SKUA_TOOL_ERRORS};
constexpr int first_tool_error = static_cast<int>(ErrorClass::tool_cannot_init);

constexpr int last_core_code = error_codes::first_added - 1;
// How far the codes that a program adds lie above the core's.
constexpr int shift = MPI_ERR_LASTCODE - last_core_code;
// A program may raise a number that is no code of its ABI. One that the core would mistake is moved up here.
constexpr int stray_base = 1 << 30;

}  // namespace

void fail_null(const char* name) { fail(ErrorClass::arg, name, " is NULL"); }

int copy_text(std::string_view text, std::span<char> buffer) {
  const std::size_t length = text.copy(buffer.data(), buffer.size() - 1);
  buffer[length] = '\0';
  return static_cast<int>(length);
}

int copy_text(std::string_view text, Argument<char*> buffer, int size) {
  if (size > 0) copy_text(text, elements(buffer, size));
  return static_cast<int>(text.size()) + 1;
}

int core_error_code(int code) {
  if (shift == 0 || code < 0) return code;
  if (code >= MPI_ERR_LASTCODE) return static_cast<int>(std::min<long>(long{code} - shift, stray_base - 1));
  const int* found = std::find(error_classes, error_classes + class_count, code);
  if (found != error_classes + class_count) return static_cast<int>(found - error_classes);
  found = std::ranges::find(tool_errors, code);
  if (found != std::end(tool_errors)) return first_tool_error + static_cast<int>(found - tool_errors);
  const bool is_taken = code < class_count || is_tool_error(ErrorClass{code}) || code >= last_core_code;
  return is_taken ? stray_base + code : code;
}

int abi_error_code(int code) {
  if (shift == 0 || code < 0) return code;
  if (code < class_count) return error_classes[code];
  if (is_tool_error(ErrorClass{code})) return tool_errors[code - first_tool_error];
  if (code >= stray_base) return code - stray_base;
  return code >= last_core_code ? code + shift : code;
}

void check_callback(int code, const char* callback) {
  if (code == MPI_SUCCESS) return;
  const int core_code = core_error_code(code);
  const bool exists = error_codes::exists(core_code);
  fail(exists ? static_cast<ErrorClass>(core_code) : ErrorClass::other, "the program's ", callback,
       " callback returned ", code);
}

}  // namespace skua::bindings
