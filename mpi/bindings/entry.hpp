#pragma once

#include "mpi/core/errhandler.hpp"
#include "mpi/core/runtime.hpp"

// The way from an exception to an error handler.
namespace skua::bindings {

// The object whose error handler hears of a failure. With no handler, the failure belongs to no object.
struct ErrorOwner {
  Ref<Errhandler> handler;
  HandleIndex index = 0;
};

// Guards every object's `errhandler`, which one thread may replace while another fails.
extern OptionalMutex errhandler_mutex;

template <class T>
[[gnu::cold, gnu::noinline]] ErrorOwner owner_of(const T* object) {
  if (object == nullptr) return {};
  const Guard guard(errhandler_mutex);
  return {object->errhandler, object->index()};
}

// A failure that belongs to no object goes to MPI_COMM_SELF's handler, as MPI-4 says. But MPI-3 programs
// expect MPI_COMM_WORLD's, so that one stands in until the program sets a handler on MPI_COMM_SELF.
inline bool self_has_own_errhandler = false;

// For a catch block: calls the error handler for the current exception, and returns its error code.
[[gnu::cold]] int report_failure(const char* function);
[[gnu::cold]] int report_failure(const char* function, const ErrorOwner& owner);

int call_errhandler(const ErrorOwner& owner, const char* function, int code,
                    std::string_view detail = "the program raised an error");

}  // namespace skua::bindings
