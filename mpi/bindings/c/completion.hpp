#pragma once

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/check/check.hpp"
#include "mpi/core/completion.hpp"
#include "mpi/core/generalized_request.hpp"
#include "mpi/profile/profile.hpp"

// The wait and test families. Outputs are references, because they are set even if a request has failed.
namespace skua::bindings {

// Whether a complete request is ended, or only looked at as by MPI_Request_get_status.
enum class Ending { finish, inspect };

[[noreturn, gnu::cold]] void throw_failure(const RequestFailure& failure);

// Null for MPI_REQUEST_NULL and for an inactive request.
inline Request* active_request(Argument<MPI_Request> handle) {
  if (handle.value == MPI_REQUEST_NULL) return nullptr;
  Request& request = kind::RequestHandle::read(handle);
  return request.is_active() ? &request : nullptr;
}

inline void return_to_stock(Request& request, MPI_Request& handle, StatusOut status) {
  handle = MPI_REQUEST_NULL;
  status = request.status;
  request.return_to_stock();
}

// Null unless the handle is that of a request from a stock, which is how most begin and end.
inline Request* stock_request(MPI_Request handle) {
  Request* request = RequestTable::find(Handles<Request>::index_of(handle));
  return request != nullptr && request->is_from_stock() ? request : nullptr;
}

// Ends a request if that is all that a wait has to do, and there is nothing to it. --check must be off.
inline bool try_to_end(MPI_Request& handle, StatusOut status) {
  Request* request = stock_request(handle);
  if (request == nullptr || !request->can_return_to_stock()) [[unlikely]]
    return false;
  return_to_stock(*request, handle, status);
  return true;
}

// Gives the status of a complete or null request, and returns its failure if it has one.
inline std::unique_ptr<RequestFailure> end_request(Request* request, MPI_Request& handle, StatusOut status,
                                                   Ending ending) {
  if (request == nullptr) {
    status.set_empty();
    return nullptr;
  }
  if (check::is_on) check::request_complete(*request, ending == Ending::finish);
  if (ending == Ending::finish && request->can_return_to_stock()) [[likely]] {
    return_to_stock(*request, handle, status);
    return nullptr;
  }
  if (ending == Ending::finish && !request->is_persistent()) handle = MPI_REQUEST_NULL;
  Outcome outcome = ending == Ending::finish ? request->finish() : request->inspect();
  status = outcome.status;
  return std::move(outcome.failure);
}

inline void end_one(Request* request, MPI_Request& handle, StatusOut status, Ending ending) {
  if (const auto failure = end_request(request, handle, status, ending)) throw_failure(*failure);
}

inline void wait_one(MPI_Request& handle, StatusOut status) {
  if (!check::is_on && try_to_end(handle, status)) return;
  Request* request = active_request({handle, "request"});
  if (request != nullptr) wait(*request);
  end_one(request, handle, status, Ending::finish);
}

inline void test_one(MPI_Request& handle, int& flag, StatusOut status, Ending ending) {
  Request* request = active_request({handle, "request"});
  try {
    flag = kind::Logical::write(request == nullptr || test(*request));
  } catch (const Hindrance&) {
    flag = 0;
    throw;
  }
  if (flag != 0) end_one(request, handle, status, ending);
}

void wait_all(std::span<MPI_Request> handles, StatusesOut statuses);
void test_all(std::span<MPI_Request> handles, int& flag, StatusesOut statuses, Ending ending);

// The core's wait_any or test_any.
using FindComplete = int(Requests);
void end_any(FindComplete find, std::span<MPI_Request> handles, int& index, int* flag, StatusOut status,
             Ending ending);
void end_some(FindComplete find, std::span<MPI_Request> handles, int& count, std::span<int> indices,
              StatusesOut statuses, Ending ending);

inline void start_one(Request& request) {
  check::start_request(request);
  if (profile::is_on) profile::restart(request);
}

void start_all(std::span<MPI_Request> handles);

Request& start_generalized(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                           MPI_Grequest_cancel_function* cancel, void* state);

}  // namespace skua::bindings
