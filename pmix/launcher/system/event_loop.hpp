#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

struct event;
struct event_base;

namespace skua::launcher {

using Task = std::function<void()>;
using Milliseconds = std::chrono::milliseconds;

class EventLoop;

// Something that a loop watches for as long as this object lives.
class Event {
 public:
  struct Readable {
    int descriptor;
  };
  struct Writable {
    int descriptor;
  };
  struct Signal {
    int number;
  };

  Event(EventLoop& loop, Readable readable, Task task);
  // Happens once for each start().
  Event(EventLoop& loop, Writable writable, Task task);
  Event(EventLoop& loop, Signal signal, Task task);
  // A timer, which waits for start().
  Event(EventLoop& loop, Task task);
  ~Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void start();
  void start(Milliseconds delay);
  void stop();
  bool is_started() const;

 private:
  Event(EventLoop& loop, int source, short kind, Task task);

  Task task_;
  event* event_;
};

// One thread's libevent loop. Only post() may be called from other threads.
class EventLoop {
 public:
  EventLoop();

  void run();
  void stop();

  // Has the loop's thread run `task`, after those posted before.
  void post(Task task);

 private:
  friend class Event;

  void catch_up();

  std::unique_ptr<event_base, void (*)(event_base*)> base_;
  std::mutex mutex_;
  std::vector<Task> posted_;
  Event wake_up_;
};

}  // namespace skua::launcher
