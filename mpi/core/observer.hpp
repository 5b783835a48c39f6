#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string_view>

#include "mpi/base/error.hpp"
#include "mpi/core/constants.hpp"
#include "mpi/core/extension.hpp"
#include "mpi/datatype/buffer.hpp"

namespace skua {

class Communicator;
class Request;

// A call that the program makes, in any language and ABI, between the start and the end of MPI.
// An argument is left out if the function lacks it or if it is not valid.
struct UserCall {
  // The innermost on this thread: a callback may make calls too. Null unless there are observers.
  static UserCall*& current() {
    thread_local UserCall* call = nullptr;
    return call;
  }

  // These two last as long as the process. The chapter is the name of the function's table.
  const char* name;
  std::string_view chapter;
  // The return address. From Fortran it lies in the Fortran library.
  const void* caller;

  Communicator* comm = nullptr;
  // Not for collectives, in which the meaning of a buffer depends on the rank.
  std::optional<Buffer> outgoing;
  std::optional<Buffer> incoming;
  int destination = undefined;
  int source = undefined;

  bool gives_request = false;
  // Once the call has succeeded.
  Request* request = nullptr;

  // What --check keeps for the length of the call.
  ExtensionSlot checks;
};

// Hears of every UserCall, on the thread that makes it, with no lock held.
class Observer {
 public:
  virtual void begin(UserCall& call) noexcept = 0;
  // Before the error handler is called.
  virtual void fail(UserCall& /*call*/, ErrorClass /*error_class*/) noexcept {}
  // The call may have freed its communicator and its datatypes.
  virtual void end(UserCall& call) noexcept = 0;

 protected:
  ~Observer() = default;
};

// Only while MPI starts for the first time. An observer is never removed.
void add_observer(Observer& observer);
[[gnu::visibility("hidden")]] inline std::span<Observer* const> observers;

// True while MPI is initialized and has no observer. It is all that an entry point looks at, so
// observers cost nothing unless there are some.
[[gnu::visibility("hidden")]] inline std::atomic<bool> calls_are_direct = false;

}  // namespace skua
