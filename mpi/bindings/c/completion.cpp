#include "mpi/bindings/c/completion.hpp"

#include "mpi/core/error_codes.hpp"

namespace skua::bindings {
namespace {

Request* listed_request(MPI_Request handle) {
  return active_request({handle, "an element of array_of_requests"});
}

// The requests behind an array of handles. A short list allocates nothing.
class RequestList {
 public:
  explicit RequestList(std::span<const MPI_Request> handles) {
    if (handles.size() > std::size(nearby_)) spilled_.resize(handles.size());
    requests_ = {spilled_.empty() ? nearby_ : spilled_.data(), handles.size()};
    std::transform(handles.begin(), handles.end(), requests_.begin(), listed_request);
  }

  operator Requests() const { return requests_; }

 private:
  Request* nearby_[128];
  std::vector<Request*> spilled_;
  std::span<Request*> requests_;
};

// Ends several requests. The standard sets MPI_ERROR in their statuses only if one of them has failed, but
// programs written on MPICH read it after a success too.
class Batch {
 public:
  Batch(StatusesOut statuses, Ending ending) : statuses_(statuses), ending_(ending) {}

  void end(Request* request, MPI_Request& handle) {
    std::unique_ptr<RequestFailure> failure = end_request(request, handle, statuses_[ended_], ending_);
    statuses_[ended_].set_error(MPI_SUCCESS);
    if (failure) [[unlikely]]
      note(std::move(failure));
    ++ended_;
  }

  void skip_to(std::size_t position) { ended_ = position; }

  // The request stays as it is.
  [[gnu::cold, gnu::noinline]] void leave_pending(const Request& request, const Hindrance& hindrance) {
    note(std::make_unique<RequestFailure>(RequestFailure{hindrance, request.communicator()}));
    ++ended_;
  }

  void throw_if_failed() const {
    if (!first_failure_) return;
    const Error& cause = first_failure_->error;
    error_codes::remember(static_cast<int>(cause.error_class()), cause.what());
    const Error error(ErrorClass::in_status, concat("a request failed: ", cause.what()));
    throw_failure({error, first_failure_->communicator});
  }

 private:
  [[gnu::cold, gnu::noinline]] void note(std::unique_ptr<RequestFailure> failure) {
    statuses_[ended_].set_error(abi_error_code(static_cast<int>(failure->error.error_class())));
    if (!first_failure_) first_failure_ = std::move(failure);
  }

  StatusesOut statuses_;
  Ending ending_;
  std::size_t ended_ = 0;
  std::unique_ptr<RequestFailure> first_failure_;
};

[[gnu::noinline, gnu::flatten]] void wait_and_end(MPI_Request& handle, Batch& batch) {
  Request* request = listed_request(handle);
  try {
    if (request != nullptr) wait(*request);
    batch.end(request, handle);
  } catch (const Hindrance& hindrance) {
    batch.leave_pending(*request, hindrance);
  }
}

// Ends the requests from `position` on, for as long as try_to_end can. Returns where it has stopped.
// Most callers want no statuses, and the loop is a third shorter if it knows.
template <bool gives_statuses>
std::size_t end_run(std::span<MPI_Request> handles, StatusesOut statuses, std::size_t position) {
  for (; position < handles.size(); ++position) {
    const StatusOut status(gives_statuses ? statuses.first + position : nullptr);
    if (rarely(!try_to_end(handles[position], status))) break;
    status.set_error(MPI_SUCCESS);
  }
  return position;
}

// Each handle is read again in its turn, so that one that is listed twice is an error and not a crash.
void end_all(std::span<MPI_Request> handles, StatusesOut statuses, Ending ending) {
  Batch batch(statuses, ending);
  for (std::size_t position = 0;; ++position) {
    if (ending == Ending::finish && !check::is_on) {
      position = statuses.first != nullptr ? end_run<true>(handles, statuses, position)
                                           : end_run<false>(handles, statuses, position);
    }
    if (position == handles.size()) break;
    batch.skip_to(position);
    wait_and_end(handles[position], batch);
  }
  batch.throw_if_failed();
}

}  // namespace

void throw_failure(const RequestFailure& failure) { throw failure; }

[[gnu::flatten]] void wait_all(std::span<MPI_Request> handles, StatusesOut statuses) {
  // A bad handle is refused before any request has been ended.
  for (MPI_Request handle : handles) {
    if (stock_request(handle) == nullptr) [[unlikely]]
      announce_wait(listed_request(handle));
  }
  end_all(handles, statuses, Ending::finish);
}

void test_all(std::span<MPI_Request> handles, int& flag, StatusesOut statuses, Ending ending) {
  try {
    flag = kind::Logical::write(skua::test_all(RequestList(handles)));
  } catch (const Hindrance& hindrance) {
    flag = 0;
    throw_failure({hindrance, listed_request(handles[hindrance.position])->communicator()});
  }
  if (flag != 0) end_all(handles, statuses, ending);
}

void end_any(FindComplete find, std::span<MPI_Request> handles, int& index, int* flag, StatusOut status,
             Ending ending) try {
  const int found = find(RequestList(handles));
  index = found >= 0 ? found : MPI_UNDEFINED;
  if (flag != nullptr) *flag = kind::Logical::write(found != none_complete);
  if (found == undefined) status.set_empty();
  if (found >= 0) end_one(listed_request(handles[found]), handles[found], status, ending);
} catch (const Hindrance& hindrance) {
  index = hindrance.position;
  if (flag != nullptr) *flag = 0;
  throw_failure({hindrance, listed_request(handles[index])->communicator()});
}

void end_some(FindComplete find, std::span<MPI_Request> handles, int& count, std::span<int> indices,
              StatusesOut statuses, Ending ending) try {
  const int first = find(RequestList(handles));
  count = first == undefined ? MPI_UNDEFINED : 0;
  if (first < 0) return;
  Batch batch(statuses, ending);
  for (int index = first; index < std::ssize(handles); ++index) {
    Request* request = listed_request(handles[index]);
    if (request == nullptr || !request->is_complete()) continue;
    indices[count++] = index;
    batch.end(request, handles[index]);
  }
  batch.throw_if_failed();
} catch (const Hindrance& hindrance) {
  count = 1;
  indices[0] = hindrance.position;
  Batch batch(statuses, ending);
  batch.leave_pending(*listed_request(handles[hindrance.position]), hindrance);
  batch.throw_if_failed();
}

void start_all(std::span<MPI_Request> handles) {
  for (MPI_Request handle : handles) {
    Request& request = kind::RequestHandle::read({handle, "an element of array_of_requests"});
    try {
      start_one(request);
    } catch (const Error& error) {
      throw_failure({error, request.communicator()});
    }
  }
}

Request& start_generalized(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                           MPI_Grequest_cancel_function* cancel, void* state) {
  const auto run_query = [=](Status& status) {
    if (query == nullptr) return;
    MPI_Status given{};
    StatusOut(&given).set_empty();
    const int code = query(state, &given);
    status = {kind::Rank::read({given.MPI_SOURCE}), given.MPI_TAG == MPI_ANY_TAG ? any_tag : given.MPI_TAG,
              abi::status_bytes(given), abi::status_cancelled(given)};
    check_callback(code, "query");
  };
  const auto run_free = [=] {
    if (free != nullptr) check_callback(free(state), "free");
  };
  const auto run_cancel = [=](bool complete) {
    if (cancel != nullptr) check_callback(cancel(state, kind::Logical::write(complete)), "cancel");
  };
  return GeneralizedRequest::begin({run_query, run_free, run_cancel});
}

}  // namespace skua::bindings
