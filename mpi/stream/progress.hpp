#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "mpi/core/request.hpp"
#include "mpi/datatype/datatype.hpp"

namespace skua::accelerator {
class ProgramStream;
}

// The thread that communicates when a stream reaches a point, and releases the stream when that is done.
namespace skua::stream {

// Tells the program how an operation went. It is called on the progress thread, before the stream goes on.
using Report = std::function<void(const Outcome&)>;

// A nonblocking operation, which only the progress thread touches once it has been handed over.
struct Operation {
  Ref<Communicator> communicator;
  Ref<const Datatype> type;
  std::function<Request&()> start;
  Request* request = nullptr;
  std::optional<Outcome> outcome;
};

// What to do at a point of a stream, which is held there if anything is awaited.
struct Step {
  struct Awaited {
    std::shared_ptr<Operation> operation;
    Report report;
  };

  accelerator::ProgramStream* stream;
  std::uint32_t point;
  std::shared_ptr<Operation> to_start;
  std::vector<Awaited> awaited;
};

// Starts the thread unless it runs. From then on the library locks as under MPI_THREAD_MULTIPLE, so the
// caller must hold none of its locks.
void begin_progress();
// Waits for all steps, and ends the thread.
void end_progress();

// The steps of a stream come in the order of their points.
void hand_over(Step step);

// MPIX_Start_progress_thread and MPIX_Stop_progress_thread: whether to poll even with nothing enqueued.
void ask_for_progress();
void stop_asking_for_progress();

// One round on every lane that no other thread is in. True if anything happened.
bool poll_lanes();

}  // namespace skua::stream
