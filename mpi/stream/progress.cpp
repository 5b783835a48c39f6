#include "mpi/stream/progress.hpp"

#include <pthread.h>
#include <sched.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <thread>

#include "accelerator/holds.hpp"
#include "accelerator/program_stream.hpp"

namespace skua::stream {
namespace {

// The steps and operations that the thread has taken on.
class Agenda {
 public:
  void add(Step step) { steps_[step.stream].push_back(std::move(step)); }
  bool is_empty() const { return steps_.empty() && in_flight_.empty(); }
  bool has_steps() const { return !steps_.empty(); }
  bool is_communicating() const { return !in_flight_.empty(); }

  // True if anything happened.
  bool advance() {
    bool moved =
        std::erase_if(in_flight_, [](const auto& operation) { return try_to_finish(*operation); }) != 0;
    for (auto entry = steps_.begin(); entry != steps_.end();) {
      std::deque<Step>& steps = entry->second;
      for (; !steps.empty() && try_step(steps.front()); moved = true) steps.pop_front();
      entry = steps.empty() ? steps_.erase(entry) : std::next(entry);
    }
    return moved;
  }

  // A stream whose device has been reset reaches no more points.
  void drop_dead_streams() {
    std::erase_if(steps_, [](const auto& entry) {
      if (entry.first->is_alive()) return false;
      for (const Step& step : entry.second) {
        if (!step.awaited.empty()) accelerator::remove_hold();
      }
      return true;
    });
  }

 private:
  static bool try_to_finish(Operation& operation) {
    if (!operation.request->is_complete()) return false;
    operation.outcome = operation.request->finish();
    return true;
  }

  void start(const std::shared_ptr<Operation>& operation) {
    try {
      operation->request = &operation->start();
      if (!try_to_finish(*operation)) in_flight_.push_back(operation);
    } catch (const Error& error) {
      operation->outcome.emplace().failure =
          std::make_unique<RequestFailure>(RequestFailure{error, operation->communicator});
    }
  }

  bool try_step(Step& step) {
    if (!step.stream->has_reached(step.point)) return false;
    if (step.to_start) start(std::exchange(step.to_start, nullptr));
    if (step.awaited.empty()) return true;
    for (const Step::Awaited& awaited : step.awaited) {
      if (!awaited.operation->outcome) return false;
    }
    for (const auto& [operation, report] : step.awaited) report(*operation->outcome);
    step.stream->release(step.point);
    accelerator::remove_hold();
    return true;
  }

  std::map<accelerator::ProgramStream*, std::deque<Step>> steps_;
  std::vector<std::shared_ptr<Operation>> in_flight_;
};

// A rank is often bound to one core, on which its main thread spins while it waits for the GPU.
void run_on_any_cpu() {
  cpu_set_t all;
  std::memset(&all, 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
}

class ProgressThread {
 public:
  void begin() {
    const std::lock_guard guard(mutex_);
    if (thread_.joinable()) return;
    if (!threads_enabled) threads_enabled = true;
    is_ending_ = false;
    thread_ = std::thread([this] { run(); });
  }

  void end() {
    tell([&] {
      is_ending_ = true;
      askers_ = 0;
    });
    if (thread_.joinable()) thread_.join();
  }

  void add(Step step) {
    tell([&] { incoming_.push_back(std::move(step)); });
  }

  void add_askers(int change) {
    tell([&] {
      if (askers_ + change < 0) fail(ErrorClass::other, "no progress thread has been started");
      askers_ += change;
    });
  }

 private:
  template <class Change>
  void tell(Change change) {
    const std::lock_guard guard(mutex_);
    change();
    has_news_ = true;
    news_.notify_one();
  }

  void run() {
    pthread_setname_np(pthread_self(), "skua-progress");
    run_on_any_cpu();
    Agenda agenda;
    bool is_asked = false;
    bool is_ending = false;
    for (Backoff backoff; !is_ending || agenda.has_steps();) {
      if (has_news_ || (agenda.is_empty() && !is_asked)) {
        std::unique_lock lock(mutex_);
        news_.wait(lock, [&] { return has_news_.exchange(false); });
        for (Step& step : std::exchange(incoming_, {})) agenda.add(std::move(step));
        is_asked = askers_ > 0;
        is_ending = is_ending_;
        backoff.reset();
      }
      if (is_ending) agenda.drop_dead_streams();
      const bool polled = (is_asked || agenda.is_communicating()) && poll_lanes();
      if (agenda.advance() || polled) {
        backoff.reset();
      } else if (backoff.keep_spinning()) {
        cpu_relax();
      } else {
        backoff.pause();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable news_;
  std::atomic<bool> has_news_ = false;
  std::vector<Step> incoming_;
  int askers_ = 0;
  bool is_ending_ = false;
  std::thread thread_;
};

// Never destroyed: a program may exit without MPI_Finalize.
ProgressThread& progress_thread() {
  static auto* const instance = new ProgressThread;
  return *instance;
}

}  // namespace

void begin_progress() { progress_thread().begin(); }
void end_progress() { progress_thread().end(); }

void hand_over(Step step) {
  if (!step.awaited.empty()) accelerator::add_hold();
  progress_thread().add(std::move(step));
}

void ask_for_progress() {
  begin_progress();
  progress_thread().add_askers(1);
}

void stop_asking_for_progress() { progress_thread().add_askers(-1); }

bool poll_lanes() {
  bool moved = false;
  for (int index = 0; index < Lane::count(); ++index) {
    Lane& lane = Lane::at(index);
    if (!lane.mutex.try_lock()) continue;
    moved |= lane.progress();
    lane.mutex.unlock();
  }
  return moved;
}

}  // namespace skua::stream
