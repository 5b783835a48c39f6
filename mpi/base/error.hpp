#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "mpi/base/text.hpp"

namespace skua {

// MPI's error classes, numbered as in the standard ABI. Classes and codes that a program adds lie above.
enum class ErrorClass : int {
  success,
  buffer,
  count,
  type,
  tag,
  comm,
  rank,
  request,
  root,
  group,
  op,
  topology,
  dims,
  arg,
  unknown,
  truncate,
  other,
  intern,
  pending,
  in_status,
  access,
  amode,
  assert,
  bad_file,
  base,
  conversion,
  disp,
  dup_datarep,
  file_exists,
  file_in_use,
  file,
  info_key,
  info_nokey,
  info_value,
  info,
  io,
  keyval,
  locktype,
  name,
  no_mem,
  not_same,
  no_space,
  no_such_file,
  port,
  quota,
  read_only,
  rma_attach,
  rma_conflict,
  rma_range,
  rma_shared,
  rma_sync,
  service,
  size,
  spawn,
  unsupported_datarep,
  unsupported_operation,
  win,
  rma_flavor,
  proc_aborted,
  value_too_large,
  session,
  errhandler,
  abi,
  proc_failed,
  proc_failed_pending,
  revoked,

  tool_cannot_init = 1001,
  tool_not_accessible,
  tool_not_initialized,
  tool_not_supported,
  tool_memory,
  tool_invalid,
  tool_invalid_index,
  tool_invalid_item,
  tool_invalid_session,
  tool_invalid_handle,
  tool_invalid_name,
  tool_out_of_handles,
  tool_out_of_sessions,
  tool_cvar_set_not_now,
  tool_cvar_set_never,
  tool_pvar_no_write,
  tool_pvar_no_startstop,
  tool_pvar_no_atomic,
};

constexpr bool is_tool_error(ErrorClass error_class) {
  return error_class >= ErrorClass::tool_cannot_init && error_class <= ErrorClass::tool_pvar_no_atomic;
}

// A fault that the program can recover from. The bindings catch it and call the error handler.
class Error : public std::exception {
 public:
  Error(ErrorClass error_class, std::string message) : class_(error_class), message_(std::move(message)) {}

  ErrorClass error_class() const { return class_; }
  // True if the cause is a failed process or a revoked communicator, so that no other rank can be relied on.
  bool is_fault() const { return class_ >= ErrorClass::proc_failed && class_ <= ErrorClass::revoked; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorClass class_;
  std::string message_;
};

[[noreturn]] void throw_error(ErrorClass error_class, std::string message);

// Throws an Error. The message names the bad value and its valid range; the bindings add call and rank.
template <class... Pieces>
// NOLINTNEXTLINE(performance-unnecessary-value-param): references would force callers' values into memory.
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class, Pieces... pieces) {
  throw_error(error_class, concat(pieces...));
}

// Throws an Error for errno: "<action>: <the system's reason>".
[[noreturn]] void fail_system(std::string_view action);

}  // namespace skua
