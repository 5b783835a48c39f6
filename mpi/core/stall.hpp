#pragma once

#include <cstdint>
#include <span>

#include "mpi/core/constants.hpp"

// What a thread that has long waited in vain tells the diagnosis of deadlocks.
namespace skua {

class Communicator;
class Health;
class Request;

// What a wait is for, as far as its caller knows.
struct Awaited {
  // For what neither a rank nor a message brings about, such as a connection from another job.
  static constexpr Awaited outside_event() { return {.comes_from_outside = true}; }

  const Request* request = nullptr;
  // Any one of these.
  std::span<Request* const> requests;
  // A message that is probed for.
  const Communicator* comm = nullptr;
  int source = undefined;
  int tag = undefined;
  bool comes_from_outside = false;
};

struct NoSubject {
  static constexpr Awaited unknown{};
  const Awaited& operator()() const { return unknown; }
};

struct Stall {
  // When the thread last saw anything happen. It is equal in two stalls only if nothing has in between.
  std::int64_t since;
  // Null unless the wait needs all members of a communicator.
  const Health* scope;
  const Awaited& awaited;
};

// Called between the polls of a stalled thread, with the lane unlocked. True if it has made anything happen.
[[gnu::visibility("hidden")]] inline bool (*on_stall)(const Stall&) = nullptr;

}  // namespace skua
