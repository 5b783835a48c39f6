#include "mpi/core/error_codes.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "mpi/base/error.hpp"

namespace skua::error_codes {
namespace {

struct Builtin {
  const char* name;
  const char* text;
};

// In the order of ErrorClass.
constexpr Builtin classes[] = {
    {"MPI_SUCCESS", "No error"},
    {"MPI_ERR_BUFFER", "Invalid buffer"},
    {"MPI_ERR_COUNT", "Invalid count"},
    {"MPI_ERR_TYPE", "Invalid datatype"},
    {"MPI_ERR_TAG", "Invalid tag"},
    {"MPI_ERR_COMM", "Invalid communicator"},
    {"MPI_ERR_RANK", "Invalid rank"},
    {"MPI_ERR_REQUEST", "Invalid request"},
    {"MPI_ERR_ROOT", "Invalid root"},
    {"MPI_ERR_GROUP", "Invalid group"},
    {"MPI_ERR_OP", "Invalid reduction operation"},
    {"MPI_ERR_TOPOLOGY", "Invalid topology"},
    {"MPI_ERR_DIMS", "Invalid dimensions"},
    {"MPI_ERR_ARG", "Invalid argument"},
    {"MPI_ERR_UNKNOWN", "Unknown error"},
    {"MPI_ERR_TRUNCATE", "Message truncated"},
    {"MPI_ERR_OTHER", "Other error"},
    {"MPI_ERR_INTERN", "Internal error"},
    {"MPI_ERR_PENDING", "Request still pending"},
    {"MPI_ERR_IN_STATUS", "The error is in a status"},
    {"MPI_ERR_ACCESS", "Access denied"},
    {"MPI_ERR_AMODE", "Invalid file access mode"},
    {"MPI_ERR_ASSERT", "Invalid assertion"},
    {"MPI_ERR_BAD_FILE", "Invalid file name"},
    {"MPI_ERR_BASE", "Invalid base address"},
    {"MPI_ERR_CONVERSION", "Data conversion failed"},
    {"MPI_ERR_DISP", "Invalid displacement"},
    {"MPI_ERR_DUP_DATAREP", "Data representation already registered"},
    {"MPI_ERR_FILE_EXISTS", "File exists"},
    {"MPI_ERR_FILE_IN_USE", "File in use"},
    {"MPI_ERR_FILE", "Invalid file handle"},
    {"MPI_ERR_INFO_KEY", "Invalid info key"},
    {"MPI_ERR_INFO_NOKEY", "Info key not set"},
    {"MPI_ERR_INFO_VALUE", "Invalid info value"},
    {"MPI_ERR_INFO", "Invalid info object"},
    {"MPI_ERR_IO", "I/O error"},
    {"MPI_ERR_KEYVAL", "Invalid attribute key"},
    {"MPI_ERR_LOCKTYPE", "Invalid lock type"},
    {"MPI_ERR_NAME", "Service name not published"},
    {"MPI_ERR_NO_MEM", "Out of memory"},
    {"MPI_ERR_NOT_SAME", "Processes disagree on a collective call"},
    {"MPI_ERR_NO_SPACE", "No space left"},
    {"MPI_ERR_NO_SUCH_FILE", "No such file"},
    {"MPI_ERR_PORT", "Invalid port name"},
    {"MPI_ERR_QUOTA", "Quota exceeded"},
    {"MPI_ERR_READ_ONLY", "File is read-only"},
    {"MPI_ERR_RMA_ATTACH", "Memory cannot be attached to the window"},
    {"MPI_ERR_RMA_CONFLICT", "Conflicting accesses to a window"},
    {"MPI_ERR_RMA_RANGE", "Access outside the window"},
    {"MPI_ERR_RMA_SHARED", "Memory cannot be shared"},
    {"MPI_ERR_RMA_SYNC", "Wrong synchronization of a window"},
    {"MPI_ERR_SERVICE", "Invalid service name"},
    {"MPI_ERR_SIZE", "Invalid size"},
    {"MPI_ERR_SPAWN", "Processes could not be spawned"},
    {"MPI_ERR_UNSUPPORTED_DATAREP", "Unsupported data representation"},
    {"MPI_ERR_UNSUPPORTED_OPERATION", "Unsupported operation"},
    {"MPI_ERR_WIN", "Invalid window"},
    {"MPI_ERR_RMA_FLAVOR", "Wrong flavor of window"},
    {"MPI_ERR_PROC_ABORTED", "A peer process aborted"},
    {"MPI_ERR_VALUE_TOO_LARGE", "Value too large for its argument"},
    {"MPI_ERR_SESSION", "Invalid session"},
    {"MPI_ERR_ERRHANDLER", "Invalid error handler"},
    {"MPI_ERR_ABI", "ABI error"},
    {"MPIX_ERR_PROC_FAILED", "A process has failed"},
    {"MPIX_ERR_PROC_FAILED_PENDING", "A process has failed, and the request is still pending"},
    {"MPIX_ERR_REVOKED", "The communicator has been revoked"},
};
static_assert(std::size(classes) == static_cast<int>(ErrorClass::revoked) + 1);
constexpr Builtin tool_classes[] = {
    {"MPI_T_ERR_CANNOT_INIT", "The tool interface cannot be initialized"},
    {"MPI_T_ERR_NOT_ACCESSIBLE", "Not accessible now"},
    {"MPI_T_ERR_NOT_INITIALIZED", "The tool interface is not initialized"},
    {"MPI_T_ERR_NOT_SUPPORTED", "Not supported by the tool interface"},
    {"MPI_T_ERR_MEMORY", "Out of memory"},
    {"MPI_T_ERR_INVALID", "Invalid use of the tool interface"},
    {"MPI_T_ERR_INVALID_INDEX", "Invalid index"},
    {"MPI_T_ERR_INVALID_ITEM", "Invalid item"},
    {"MPI_T_ERR_INVALID_SESSION", "Invalid session of performance variables"},
    {"MPI_T_ERR_INVALID_HANDLE", "Invalid handle"},
    {"MPI_T_ERR_INVALID_NAME", "Invalid name"},
    {"MPI_T_ERR_OUT_OF_HANDLES", "Out of handles"},
    {"MPI_T_ERR_OUT_OF_SESSIONS", "Out of sessions"},
    {"MPI_T_ERR_CVAR_SET_NOT_NOW", "The variable cannot be set now"},
    {"MPI_T_ERR_CVAR_SET_NEVER", "The variable cannot be set any more"},
    {"MPI_T_ERR_PVAR_NO_WRITE", "The variable cannot be written or reset"},
    {"MPI_T_ERR_PVAR_NO_STARTSTOP", "The variable cannot be started or stopped"},
    {"MPI_T_ERR_PVAR_NO_ATOMIC", "The variable cannot be read and reset at once"},
};
constexpr Builtin last_code = {"MPI_ERR_LASTCODE", "The last predefined error code"};

const Builtin* find_builtin(int code) {
  if (code == first_added - 1) return &last_code;
  if (is_tool_error(ErrorClass{code}))
    return &tool_classes[code - static_cast<int>(ErrorClass::tool_cannot_init)];
  return code >= 0 && code < std::ssize(classes) ? &classes[code] : nullptr;
}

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
