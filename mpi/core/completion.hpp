#pragma once

#include <span>

#include "mpi/core/request.hpp"

// The waiting behind the wait and test families. It ends no request: the caller looks at is_complete() and
// then calls finish() or inspect(). Lists may hold null and inactive requests, which are passed over.
namespace skua {

using Requests = std::span<Request* const>;

// What any of these throws in place of waiting for a request that has a hindrance().
struct Hindrance : Error {
  Hindrance(const Error& error, int position) : Error(error), position(position) {}

  // In the list, for the forms that give one.
  int position;
};

// For each of several requests that the caller is about to wait for in turn.
inline void announce_wait(Request* request) {
  if (request != nullptr && request->is_active() && !request->is_complete()) request->await();
}

void wait_pending(Request& request);

inline void wait(Request& request) {
  if (!request.is_complete() && request.is_active()) wait_pending(request);
}
// True if the request is complete or inactive.
bool test(Request& request);

bool test_all(Requests requests);

// The position of the first complete request, or `undefined` if none is active.
int wait_any(Requests requests);
// As wait_any, or none_complete.
int test_any(Requests requests);
inline constexpr int none_complete = -1;

}  // namespace skua
