#include "pmix/launcher/system/event_loop.hpp"

#include <event2/event.h>
#include <event2/thread.h>

#include <cstdio>

#include "mpi/base/error.hpp"

namespace skua::launcher {
namespace {

// The PMIx server shares libevent, and makes it warn when it writes to a rank that has just died.
void print_if_fatal(int severity, const char* message) {
  if (severity == EVENT_LOG_ERR) std::fprintf(stderr, "mpirun: libevent: %s\n", message);
}

event_base* new_base() {
  event_set_log_callback(print_if_fatal);
  static const bool thread_safe = evthread_use_pthreads() == 0;
  event_base* base = thread_safe ? event_base_new() : nullptr;
  if (base == nullptr) fail_system("cannot start an event loop");
  return base;
}

void run_task(evutil_socket_t /*source*/, short /*kind*/, void* task) { (*static_cast<Task*>(task))(); }

}  // namespace

Event::Event(EventLoop& loop, int source, short kind, Task task)
    : task_(std::move(task)), event_(event_new(loop.base_.get(), source, kind, run_task, &task_)) {
  if (event_ == nullptr || ((kind & EV_PERSIST) != 0 && event_add(event_, nullptr) != 0))
    fail_system("cannot watch for an event");
}

Event::Event(EventLoop& loop, Readable readable, Task task)
    : Event(loop, readable.descriptor, EV_READ | EV_PERSIST, std::move(task)) {}

Event::Event(EventLoop& loop, Writable writable, Task task)
    : Event(loop, writable.descriptor, EV_WRITE, std::move(task)) {}

Event::Event(EventLoop& loop, Signal signal, Task task)
    : Event(loop, signal.number, EV_SIGNAL | EV_PERSIST, std::move(task)) {}

Event::Event(EventLoop& loop, Task task) : Event(loop, -1, 0, std::move(task)) {}

Event::~Event() { event_free(event_); }

void Event::start() { event_add(event_, nullptr); }

void Event::start(Milliseconds delay) {
  const timeval time{.tv_sec = delay.count() / 1000, .tv_usec = delay.count() % 1000 * 1000};
  event_add(event_, &time);
}

void Event::stop() { event_del(event_); }

bool Event::is_started() const { return event_pending(event_, EV_TIMEOUT, nullptr) != 0; }

EventLoop::EventLoop() : base_(new_base(), event_base_free), wake_up_(*this, [this] { catch_up(); }) {}

void EventLoop::run() { event_base_loop(base_.get(), EVLOOP_NO_EXIT_ON_EMPTY); }

void EventLoop::stop() { event_base_loopbreak(base_.get()); }

void EventLoop::post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(task));
  }
  wake_up_.start(Milliseconds(0));
}

void EventLoop::catch_up() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(posted_);
  }
  for (const Task& task : tasks) task();
}

}  // namespace skua::launcher
