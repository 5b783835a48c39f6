#pragma once

#include <memory>

#include "mpi/bindings/abi/mpich/polling.hpp"
#include "mpi/bindings/c/files.hpp"
#include "mpi/bindings/c/one_sided.hpp"
#include "mpi/bindings/c/point_to_point.hpp"
#include "mpi/bindings/c/streams.hpp"

namespace skua::bindings {

// A callback's state, which is destroyed with the object that has the callback.
using OwnedState = std::shared_ptr<void>;
OwnedState owned_state(void* state, MPIX_Destructor_function* destructor);

Ref<Op> make_op(MPIX_User_function_x* function, const OwnedState& state, bool commutative);

template <class T>
class StatefulErrhandler : public Errhandler {
 public:
  using Function = void(Handle<T>, int, void*);

  StatefulErrhandler(Function* function, OwnedState state)
      : Errhandler(errhandler_kind<T>), function_(function), state_(std::move(state)) {}

  int handle(HandleIndex owner, const Failure& failure) const override {
    function_(handle_of<T>(owner), abi_error_code(failure.code), state_.get());
    return failure.code;
  }

 private:
  Function* function_;
  OwnedState state_;
};

template <class T>
Ref<Errhandler> make_errhandler(typename StatefulErrhandler<T>::Function* function, OwnedState state) {
  return make_ref<StatefulErrhandler<T>>(function, std::move(state));
}

struct WholeRuns {
  Count count = 0;
  Count bytes = 0;
};
// The runs of one element that end within its first `bytes`, or all of them if that is negative.
WholeRuns whole_runs_in(const Datatype& type, Count bytes);
// Lists runs from the one numbered `first`, and returns how many.
Count list_runs(const Datatype& type, Count first, std::span<MPIX_Iov> room);

Ref<Communicator> multiplex(Communicator& parent, std::span<stream::Stream* const> streams);
// The communicator that carries the messages between two of a multiplex's streams.
Communicator& channel(const Communicator& comm, int source_stream, int destination_stream);

[[noreturn]] void fail_thread_communicator();

}  // namespace skua::bindings
