#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <utility>

#include "mpi/base/error.hpp"
#include "mpi/core/health.hpp"
#include "mpi/core/lane.hpp"

namespace skua {

// Runs a tree of Tasks on a lane, with the lane's lock held. A blocking schedule waits in place, so its
// tasks never suspend. Any other parks its task, and the lane's progress resumes it.
class Schedule {
 public:
  // As in Lane::wait_until, a fault in the `scope` ends any wait, and so the tasks.
  Schedule(Lane& lane, bool blocking, Health* scope = nullptr)
      : lane_(lane), scope_(scope), blocking_(blocking) {}
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  Lane& lane() const { return lane_; }
  bool is_blocking() const { return blocking_; }

  // `co_await schedule.until(condition)` goes on once condition() is true.
  template <class Condition>
  auto until(Condition condition) {
    return Until<Condition>{*this, condition};
  }

  // The same outside a task, for a blocking schedule.
  template <class Condition>
  void wait(Condition condition) {
    lane_.wait_until(condition, scope_);
  }

  // Notes a failure that must not stop the task, because other ranks depend on it. The first one counts.
  void defer(const Error& error) {
    if (!deferred_) deferred_ = std::make_unique<Error>(error);
  }
  void throw_deferred() {
    if (deferred_) [[unlikely]]
      throw Error(*std::exchange(deferred_, nullptr));
  }

  void throw_if_broken() const {
    if (faults::any() && scope_ != nullptr) [[unlikely]]
      scope_->throw_if_broken();
  }

  // Resumes the parked task if its condition has come true. Throws if the task has to be given up.
  bool resume() {
    throw_if_broken();
    if (!is_ready_(awaited_)) {
      if (faults::any() && scope_ != nullptr) [[unlikely]]
        scope_->throw_collective_fault();
      return false;
    }
    parked_.resume();
    return true;
  }

 private:
  template <class Condition>
  struct Until {
    Schedule& schedule;
    Condition condition;

    bool await_ready() {
      if (!schedule.blocking_) return condition();
      schedule.wait(condition);
      return true;
    }
    void await_suspend(std::coroutine_handle<> task) {
      schedule.parked_ = task;
      schedule.awaited_ = &condition;
      schedule.is_ready_ = [](void* awaited) -> bool { return (*static_cast<Condition*>(awaited))(); };
    }
    void await_resume() {}
  };

  Lane& lane_;
  Health* scope_;
  bool blocking_;
  std::unique_ptr<Error> deferred_;
  std::coroutine_handle<> parked_;
  void* awaited_ = nullptr;
  bool (*is_ready_)(void*) = nullptr;
};

// An operation of several steps, written once for the blocking, nonblocking and persistent forms.
// It is a coroutine whose first parameter is its Schedule, and it starts when it is called.
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    // A frame comes from the lane's pool, and starts with the pool's address.
    template <class... Rest>
    [[gnu::always_inline]] static void* operator new(std::size_t bytes, Schedule& schedule, const Rest&...) {
      Pool& pool = schedule.lane().pool;
      auto* block = static_cast<std::byte*>(pool.allocate(bytes + Pool::granule));
      new (block) Pool*(&pool);
      return block + Pool::granule;
    }
    [[gnu::always_inline]] static void operator delete(void* frame, std::size_t bytes) {
      void* block = static_cast<std::byte*>(frame) - Pool::granule;
      (*static_cast<Pool**>(block))->release(block, bytes + Pool::granule);
    }

    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(Handle task) noexcept { return task.promise().caller; }
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { exception = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr exception;
  };

  // A task with nothing to do.
  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool is_done() const { return !handle_ || handle_.done(); }
  void throw_if_failed() const {
    if (handle_ && handle_.promise().exception) [[unlikely]]
      std::rethrow_exception(handle_.promise().exception);
  }

  bool await_ready() const { return is_done(); }
  void await_suspend(std::coroutine_handle<> caller) const { handle_.promise().caller = caller; }
  void await_resume() const { throw_if_failed(); }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace skua
