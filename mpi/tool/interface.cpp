#include "mpi/tool/interface.hpp"

#include <mutex>

#include "mpi/tool/control_variables.hpp"
#include "mpi/tool/events.hpp"
#include "mpi/tool/performance_variables.hpp"

namespace skua::tool {
namespace {

int users = 0;

}  // namespace

void Lock::acquire() { everlasting<std::recursive_mutex>().lock(); }
void Lock::release() { everlasting<std::recursive_mutex>().unlock(); }

void require_initialized() {
  if (users == 0) fail(ErrorClass::tool_not_initialized, "called without MPI_T_init_thread");
}

void initialize() {
  const Lock lock;
  try {
    control_variables();
  } catch (const Error& error) {
    fail(ErrorClass::tool_cannot_init, error.what());
  }
  ++users;
}

void finalize() {
  if (--users > 0) return;
  Registration::remove_all();
  measuring_sessions() = {};
  control_handles() = {};
}

}  // namespace skua::tool
