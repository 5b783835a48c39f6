#include "mpi/core/completion.hpp"

namespace skua {
namespace {

bool is_pending(const Request* request) {
  return request != nullptr && request->is_active() && !request->is_complete();
}

Request* first_pending(Requests requests) {
  for (Request* request : requests) {
    if (is_pending(request)) return request;
  }
  return nullptr;
}

int first_complete(Requests requests) {
  int result = undefined;
  for (std::size_t position = 0; position < requests.size(); ++position) {
    const Request* request = requests[position];
    if (request == nullptr || !request->is_active()) continue;
    if (request->is_complete()) return static_cast<int>(position);
    result = none_complete;
  }
  return result;
}

}  // namespace

void wait_pending(Request& request) {
  announce_wait(&request);
  const Guard guard(request.lane().mutex);
  request.lane().wait_until([&] { return request.is_complete(); });
}

bool test(Request& request) {
  if (!is_pending(&request)) return true;
  const Guard guard(request.lane().mutex);
  return request.lane().test([&] { return request.is_complete(); });
}

bool test_all(Requests requests) {
  for (Request* request : requests) {
    if (request != nullptr && !test(*request)) return false;
  }
  return true;
}

int wait_any(Requests requests) {
  // Progress comes first, so that requests late in the list are not starved by early ones.
  int position = test_any(requests);
  if (position != none_complete) return position;
  if (Request* pending = first_pending(requests)) {
    const Guard guard(pending->lane().mutex);
    pending->lane().wait_until([&] { return first_complete(requests) != none_complete; });
  }
  return first_complete(requests);
}

int test_any(Requests requests) {
  if (Request* pending = first_pending(requests)) {
    const Guard guard(pending->lane().mutex);
    if (!pending->lane().progress()) {
      pending->lane().test([&] { return first_complete(requests) != none_complete; });
    }
  }
  return first_complete(requests);
}

}  // namespace skua
