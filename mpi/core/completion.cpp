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

// Needs the lock of `lane`, which is all that it waits for. A message that has arrived comes first.
[[gnu::cold]] void throw_if_hindered(Requests requests, Lane& lane) {
  for (std::size_t position = 0; position < requests.size(); ++position) {
    if (!is_pending(requests[position])) continue;
    Lane& own = requests[position]->lane();
    if (&own != &lane && !own.mutex.try_lock()) continue;
    std::optional<Error> hindrance = requests[position]->hindrance();
    if (hindrance && own.progress()) hindrance.reset();
    if (&own != &lane) own.mutex.unlock();
    if (hindrance) throw Hindrance(*hindrance, static_cast<int>(position));
  }
}

[[gnu::cold, gnu::noinline]] void throw_if_hindered(Request* request) {
  throw_if_hindered({&request, 1}, request->lane());
}

bool is_over(Request& request) {
  if (request.is_complete()) return true;
  if (faults::any()) [[unlikely]]
    throw_if_hindered(&request);
  return false;
}

bool is_any_over(Requests requests, Lane& lane) {
  if (first_complete(requests) != none_complete) return true;
  if (faults::any()) [[unlikely]]
    throw_if_hindered(requests, lane);
  return false;
}

}  // namespace

void wait_pending(Request& request) {
  announce_wait(&request);
  const Guard guard(request.lane().mutex);
  request.lane().wait_until([&] { return is_over(request); }, nullptr, [&] { return Awaited{&request}; });
}

bool test(Request& request) {
  if (!is_pending(&request)) return true;
  const Guard guard(request.lane().mutex);
  return request.lane().test([&] { return is_over(request); });
}

bool test_all(Requests requests) {
  for (Request* const& request : requests) {
    try {
      if (request != nullptr && !test(*request)) return false;
    } catch (Hindrance& hindrance) {
      hindrance.position = static_cast<int>(&request - requests.data());
      throw;
    }
  }
  return true;
}

int wait_any(Requests requests) {
  // Progress comes first, so that requests late in the list are not starved by early ones.
  int position = test_any(requests);
  if (position != none_complete) return position;
  if (Request* pending = first_pending(requests)) {
    const Guard guard(pending->lane().mutex);
    pending->lane().wait_until([&] { return is_any_over(requests, pending->lane()); }, nullptr,
                               [&] { return Awaited{.requests = requests}; });
  }
  return first_complete(requests);
}

int test_any(Requests requests) {
  if (Request* pending = first_pending(requests)) {
    const Guard guard(pending->lane().mutex);
    if (!pending->lane().progress()) {
      pending->lane().test([&] { return is_any_over(requests, pending->lane()); });
    }
  }
  return first_complete(requests);
}

}  // namespace skua
