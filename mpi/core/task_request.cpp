#include "mpi/core/task_request.hpp"

namespace skua {

void TaskRequest::launch() {
  task_ = run();
  if (task_.is_done()) return conclude();
  lane().add(*this);
}

bool TaskRequest::poll() {
  if (!schedule().resume()) return false;
  if (task_.is_done()) {
    lane().remove(*this);
    conclude();
  }
  return true;
}

void TaskRequest::conclude() {
  try {
    std::exchange(task_, Task()).throw_if_failed();
    schedule().throw_deferred();
  } catch (const Error& error) {
    record(error);
  } catch (const std::bad_alloc&) {
    record(Error(ErrorClass::no_mem, "out of memory"));
  }
  complete();
}

}  // namespace skua
