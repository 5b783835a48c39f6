#include "mpi/dynamic/meeting.hpp"

#include <thread>

#include "mpi/base/process.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/comm/link.hpp"
#include "mpi/comm/texts.hpp"
#include "mpi/p2p/engine.hpp"
#include "transport/processes.hpp"

namespace skua::dynamic {

void with_progress(const std::function<void()>& work) {
  transport::shm::Alarm& alarm = transport::this_process().neighbour().mailbox().alarm;
  std::atomic<bool> is_done = false;
  std::exception_ptr failure;
  std::thread worker;
  {
    const BlockedSignals blocked;
    worker = std::thread([&] {
      try {
        work();
      } catch (...) {
        failure = std::current_exception();
      }
      is_done = true;
      alarm.wake();
    });
  }
  {
    Lane& lane = Lane::at(0);
    const Guard guard(lane.mutex);
    lane.wait_until([&] { return is_done.load(); }, nullptr, Awaited::outside_event);
  }
  worker.join();
  if (failure) std::rethrow_exception(failure);
}

std::string on_behalf_of(Communicator& comm, int root, const std::function<std::string()>& work) {
  // The result or the message, and then a byte for the error class.
  std::string outcome;
  if (comm.rank() == root) {
    try {
      outcome = work() + static_cast<char>(ErrorClass::success);
    } catch (const Error& error) {
      outcome = concat(error.what(), static_cast<char>(error.error_class()));
    } catch (const std::exception& error) {
      outcome = concat(error.what(), static_cast<char>(ErrorClass::other));
    }
  }
  comm::share_text(outcome, root, comm);
  const auto error_class = static_cast<ErrorClass>(outcome.back());
  outcome.pop_back();
  if (error_class != ErrorClass::success) fail(error_class, outcome);
  return outcome;
}

Ref<Communicator> meet(Communicator& local, int root, const std::function<std::unique_ptr<Line>()>& reach) {
  p2p::Engine::forget_departed();
  std::unique_ptr<Line> line;
  Ref<Communicator> linked = comm::link(local, [&](const std::string& ours) {
    return on_behalf_of(local, root, [&] {
      if (!line) line = reach();
      std::string theirs;
      with_progress([&] { theirs = line->trade(ours); });
      return theirs;
    });
  });
  // Nobody can end before all the others watch it.
  coll::barrier(coll::Form::blocking, *linked);
  return linked;
}

}  // namespace skua::dynamic
