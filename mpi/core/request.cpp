#include "mpi/core/request.hpp"

#include "mpi/core/session.hpp"

namespace skua {

void Request::start() {
  if (!persistent_) fail(ErrorClass::request, "the request is not persistent, so it cannot be started");
  if (is_active()) fail(ErrorClass::request, "the request is already active; complete it first");
  const Guard guard(lane_.mutex);
  status = {};
  state_.store(State::pending, std::memory_order_relaxed);
  try {
    launch();
  } catch (...) {
    state_.store(State::inactive, std::memory_order_relaxed);
    throw;
  }
}

Outcome Request::finish() { return finish_as(*this); }

void Request::return_to_stock_with_lock() {
  const Guard guard(lane_.mutex);
  add_to(*stock_);
}

std::unique_ptr<RequestFailure> Request::take_failure() {
  failure_->communicator = communicator_;
  return std::move(failure_);
}

Outcome Request::inspect() {
  if (!failure_) return {status};
  return {status, std::make_unique<RequestFailure>(RequestFailure{failure_->error, communicator_})};
}

void Request::cancel() {
  if (!is_active()) fail(ErrorClass::request, "the request has not been started, so it cannot be cancelled");
  const Guard guard(lane_.mutex);
  if (!is_complete()) withdraw();
}

void Request::free() {
  if (can_return_to_stock()) return return_to_stock();
  const Guard guard(lane_.mutex);
  abandon();
}

void Request::abandon() {
  if (state_.load(std::memory_order_relaxed) != State::pending) return destroy(*this);
  abandoned_ = true;
  count_abandoned(1);
  if (index_ != 0) lane_.request_indices.erase(std::exchange(index_, 0));
}

void Request::end_abandoned() {
  count_abandoned(-1);
  destroy(*this);
}

void Request::count_abandoned(int change) const {
  if (!communicator_) return;
  if (Session* session = Session::find(communicator_->group().session()))
    session->abandoned_requests += change;
}

void Request::record(const Error& error) {
  if (!failure_ || (error.is_fault() && !failure_->error.is_fault()))
    failure_ = std::make_unique<RequestFailure>(RequestFailure{error});
}

void Request::publish_as(Predefined predefined) {
  index_ = predefined.index;
  RequestTable::slot(index_) = this;
}

FinishedRequest::FinishedRequest(Predefined predefined, int source) : Request(Lane::at(0)) {
  status.source = source;
  publish_as(predefined);
  complete();
}

void FinishedRequest::create_all() {
  Lane::at(0).request_indices.refill();  // the first page holds the predefined indices
  sent_ = new FinishedRequest(Predefined{1}, any_source);
  received_from_nobody_ = new FinishedRequest(Predefined{2}, proc_null);
}

}  // namespace skua
