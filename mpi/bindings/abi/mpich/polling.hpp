#pragma once

#include "mpi/bindings/kinds/requests.hpp"

struct MPIR_Async_thing {
  void* state;
};

// MPICH's ways to have a function of the program's called while MPI makes progress.
namespace skua::bindings {

// MPICH's wait_fn is only a faster way to the same end as polling, so it is not kept.
struct RequestClass {
  MPI_Grequest_query_function* query;
  MPI_Grequest_free_function* free;
  MPI_Grequest_cancel_function* cancel;
  MPIX_Grequest_poll_function* poll;
};

namespace kind {

struct RequestClassHandle {
  static RequestClass read(Argument<MPIX_Grequest_class> handle);
  static MPIX_Grequest_class write(const RequestClass& callbacks);
};

}  // namespace kind

// A generalized request whose poll function is called until it is complete.
Request& start_polled(const RequestClass& callbacks, void* state);
// Calls the function until it returns MPIX_ASYNC_DONE.
void start_async(MPIX_Async_poll_function* function, void* state);

// Makes no progress, so a poll function may ask.
bool is_complete(MPI_Request handle);

}  // namespace skua::bindings
