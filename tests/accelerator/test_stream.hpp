#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <thread>

namespace skua::test_device {

// One of the program's streams: a thread that runs work in order.
class TestStream {
 public:
  TestStream() : thread_([this] { run(); }) {}
  // Waits for all work.
  ~TestStream();
  TestStream(const TestStream&) = delete;
  TestStream& operator=(const TestStream&) = delete;

  void add(std::function<void()> work);
  void await_word(std::byte* word, std::uint32_t value);
  void synchronize();
  // Whether it has been told to wait for a word that is not there yet.
  bool is_held();

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  // The first is running. An empty one ends the thread.
  std::deque<std::function<void()>> work_;
  std::function<bool()> last_wait_is_over_;
  std::thread thread_;
};

}  // namespace skua::test_device
