#include "mpi/core/task_request.hpp"

namespace skua {

void TaskRequest::launch() try {
  schedule().throw_if_broken();
  for (const auto& bracket : brackets_) bracket->before();
  task_ = run();
  if (task_.is_done()) return conclude();
  lane().add(*this);
} catch (const Error& error) {
  if (!error.is_fault()) throw;
  give_up(error);
}

void TaskRequest::add(std::unique_ptr<Bracket> bracket) {
  const Guard guard(lane().mutex);
  if (is_complete()) bracket->after();
  brackets_.push_back(std::move(bracket));
}

bool TaskRequest::poll() try {
  if (!schedule().resume()) return false;
  if (task_.is_done()) {
    lane().remove(*this);
    conclude();
  }
  return true;
} catch (const Error& error) {
  lane().remove(*this);
  give_up(error);
  return true;
}

void TaskRequest::give_up(const Error& fault) {
  task_ = Task();
  record(fault);
  complete();
}

void TaskRequest::conclude() {
  try {
    std::exchange(task_, Task()).throw_if_failed();
    for (const auto& bracket : brackets_) bracket->after();
    schedule().throw_deferred();
  } catch (const Error& error) {
    record(error);
  } catch (const std::bad_alloc&) {
    record(Error(ErrorClass::no_mem, "out of memory"));
  }
  complete();
}

}  // namespace skua
