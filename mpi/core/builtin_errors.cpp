#include "mpi/core/builtin_errors.hpp"

#include <iterator>

#include "mpi/base/error.hpp"
#include "mpi/core/error_codes.hpp"

namespace skua::error_codes {
namespace {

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

}  // namespace

const Builtin* find_builtin(int code) {
  if (code == first_added - 1) return &last_code;
  if (is_tool_error(ErrorClass{code}))
    return &tool_classes[code - static_cast<int>(ErrorClass::tool_cannot_init)];
  return code >= 0 && code < std::ssize(classes) ? &classes[code] : nullptr;
}

}  // namespace skua::error_codes
