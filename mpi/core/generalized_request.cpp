#include "mpi/core/generalized_request.hpp"

#include "transport/processes.hpp"

namespace skua {
namespace {

template <class Callback>
void run_noting_failure(Outcome& outcome, Callback callback) {
  try {
    callback();
  } catch (const Error& error) {
    if (!outcome.failure) outcome.failure = std::make_unique<RequestFailure>(RequestFailure{error});
  }
}

}  // namespace

Request& GeneralizedRequest::begin(Callbacks callbacks) {
  Lane& lane = Lane::at(0);
  const Guard guard(lane.mutex);
  return create<GeneralizedRequest>(lane, std::move(callbacks)).publish(nullptr);
}

void GeneralizedRequest::end(Request& request) {
  auto* generalized = dynamic_cast<GeneralizedRequest*>(&request);
  if (generalized == nullptr) fail(ErrorClass::request, "the request was not made by MPI_Grequest_start");
  bool freed = false;
  {
    const Guard guard(request.lane().mutex);
    freed = generalized->freed_;
    request.complete();
  }
  transport::this_process().neighbour().mailbox().alarm.wake();
  if (freed) generalized->dispose();
}

Outcome GeneralizedRequest::inspect() {
  Outcome outcome;
  run_noting_failure(outcome, [&] { callbacks_.query(outcome.status); });
  return outcome;
}

Outcome GeneralizedRequest::finish() {
  Outcome outcome = inspect();
  run_noting_failure(outcome, [&] { dispose(); });
  return outcome;
}

// The handle stays valid until the request is complete, because MPI_Grequest_complete needs it.
void GeneralizedRequest::free() {
  {
    const Guard guard(lane().mutex);
    freed_ = true;
    if (!is_complete()) return;
  }
  dispose();
}

void GeneralizedRequest::dispose() {
  const std::function<void()> free_state = std::move(callbacks_.free);
  Request::free();
  free_state();
}

}  // namespace skua
