#include "mpi/core/error_codes.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "mpi/base/error.hpp"
#include "mpi/core/builtin_errors.hpp"

namespace skua::error_codes {
namespace {

// A class is a code whose class is itself.
struct Added {
  int error_class;
  std::optional<std::string> text;
};

constinit std::mutex added_mutex;

std::map<int, Added>& added_codes() {
  static auto& codes = *new std::map<int, Added>;
  return codes;
}

Added& find_added(int code) {
  const auto entry = added_codes().find(code);
  if (entry != added_codes().end()) return entry->second;
  if (const Builtin* builtin = find_builtin(code)) {
    fail(ErrorClass::arg, builtin->name, " is predefined, but this needs a code that the program added");
  }
  fail(ErrorClass::arg, "the error code is neither predefined nor one that the program added");
}

int next_code() { return added_codes().empty() ? first_added : added_codes().rbegin()->first + 1; }

void erase_unless_described(int code) {
  if (find_added(code).text) fail(ErrorClass::other, "the error string must be removed before its code");
  added_codes().erase(code);
}

// Plain characters, because exit handlers that call MPI run after a thread's destructors.
struct LastFailure {
  int code;
  char cause[480];
};

// MPI_ERR_IN_STATUS is kept apart, so that the failure that it points to is still known.
LastFailure& last_failure_like(int code) {
  thread_local LastFailure failures[2];
  return failures[code == static_cast<int>(ErrorClass::in_status) ? 1 : 0];
}

}  // namespace

bool exists(int code) {
  const std::lock_guard lock(added_mutex);
  return find_builtin(code) != nullptr || added_codes().contains(code);
}

int class_of(int code) {
  if (find_builtin(code) != nullptr) return code;
  const std::lock_guard lock(added_mutex);
  return find_added(code).error_class;
}

std::string describe(int code) {
  if (const Builtin* builtin = find_builtin(code)) {
    const LastFailure& last_failure = last_failure_like(code);
    if (code == 0 || code != last_failure.code) return builtin->text;
    return concat(builtin->text, ": ", last_failure.cause);
  }
  const std::lock_guard lock(added_mutex);
  return find_added(code).text.value_or("");
}

std::string name(int code) {
  if (const Builtin* builtin = find_builtin(code)) return builtin->name;
  const std::lock_guard lock(added_mutex);
  const auto entry = added_codes().find(code);
  if (entry == added_codes().end()) return concat("error code ", code);
  return entry->second.text.value_or("an error code that the program added");
}

void remember(int code, std::string_view cause) {
  LastFailure& last_failure = last_failure_like(code);
  last_failure.code = code;
  last_failure.cause[cause.copy(last_failure.cause, sizeof last_failure.cause - 1)] = '\0';
}

int add_class() {
  const std::lock_guard lock(added_mutex);
  const int code = next_code();
  added_codes()[code] = {code};
  return code;
}

int add_code(int error_class) {
  if (class_of(error_class) != error_class) fail(ErrorClass::arg, "errorclass is an error code, not a class");
  const std::lock_guard lock(added_mutex);
  const int code = next_code();
  added_codes()[code] = {error_class};
  return code;
}

void set_text(int code, std::string_view text) {
  const std::lock_guard lock(added_mutex);
  find_added(code).text = text;
}

void remove_class(int error_class) {
  const std::lock_guard lock(added_mutex);
  if (find_added(error_class).error_class != error_class) {
    fail(ErrorClass::arg, "errorclass is an error code, not a class");
  }
  const auto is_member = [&](const auto& entry) { return entry.second.error_class == error_class; };
  if (std::count_if(added_codes().begin(), added_codes().end(), is_member) > 1) {
    fail(ErrorClass::other, "the codes of an error class must be removed before the class");
  }
  erase_unless_described(error_class);
}

void remove_code(int code) {
  const std::lock_guard lock(added_mutex);
  if (find_added(code).error_class == code) fail(ErrorClass::arg, "errorcode is an error class, not a code");
  erase_unless_described(code);
}

void remove_text(int code) {
  const std::lock_guard lock(added_mutex);
  std::optional<std::string>& text = find_added(code).text;
  if (!text) fail(ErrorClass::other, "the error code has no string to remove");
  text.reset();
}

int last_used() {
  const std::lock_guard lock(added_mutex);
  return next_code() - 1;
}

}  // namespace skua::error_codes
