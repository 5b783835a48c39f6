#pragma once

#include <new>
#include <optional>
#include <span>

#include "mpi/core/communicator.hpp"
#include "mpi/core/task.hpp"

namespace skua::coll {
struct Call;
}

// How a collective call comes to the same end on every rank.
namespace skua::io {

// A rank's own part in a collective call. A failure is kept until the others can hear of it.
class Attempt {
 public:
  // Does nothing once a step has failed.
  template <class Step>
  Attempt& run(Step step) {
    try {
      if (!error_) step();
    } catch (const Error& error) {
      error_ = error;
    } catch (const std::bad_alloc&) {
      error_ = Error(ErrorClass::no_mem, "out of memory");
    }
    return *this;
  }

  const std::optional<Error>& error() const { return error_; }

 private:
  std::optional<Error> error_;
};

// Replaces each value with the largest that any rank has.
Task maximize(const coll::Call& call, std::span<std::int64_t> values);

// Waits for all ranks, and throws on each if the attempt of any has failed.
Task agree(const coll::Call& call, const Attempt& attempt);
// The same, as a blocking call that also maximizes some values.
void agree(Communicator& comm, const Attempt& attempt, std::span<std::int64_t> values = {});
// The same, and throws MPI_ERR_NOT_SAME unless all ranks have given one value for an argument.
void agree_on(Communicator& comm, const Attempt& attempt, const char* name, std::int64_t value);

// One rank does a step for all.
template <class Step>
void on_first_rank(Communicator& comm, Step step) {
  Attempt attempt;
  if (comm.rank() == 0) attempt.run(step);
  agree(comm, attempt);
}

}  // namespace skua::io
