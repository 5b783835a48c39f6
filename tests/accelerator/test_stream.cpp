#include "tests/accelerator/test_stream.hpp"

#include <atomic>

namespace skua::test_device {

TestStream::~TestStream() {
  add(nullptr);
  thread_.join();
}

void TestStream::add(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  work_.push_back(std::move(work));
  changed_.notify_all();
}

void TestStream::await_word(std::byte* word, std::uint32_t value) {
  const auto is_over = [=] {
    return static_cast<std::int32_t>(std::atomic_ref(*reinterpret_cast<std::uint32_t*>(word)) - value) >= 0;
  };
  add([=] {
    while (!is_over()) std::this_thread::sleep_for(std::chrono::microseconds(20));
  });
  const std::lock_guard lock(mutex_);
  last_wait_is_over_ = is_over;
}

void TestStream::synchronize() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return work_.empty(); });
}

bool TestStream::is_held() {
  const std::lock_guard lock(mutex_);
  return last_wait_is_over_ && !last_wait_is_over_();
}

void TestStream::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !work_.empty(); });
    const std::function<void()>& work = work_.front();
    if (!work) return;
    lock.unlock();
    work();
    lock.lock();
    work_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace skua::test_device
