#pragma once

#include <mutex>

// A stream that waits for a message is held until the library releases it. Some of a driver's calls wait for
// all streams: those that allocate, free, pin, unmap or load code. Made on the way to the release, one would
// never return.
namespace skua::accelerator {

void add_hold();
void remove_hold();

// Converts to true if no stream is held, and then none will be for as long as the object lives.
class NoHolds {
 public:
  NoHolds();
  explicit operator bool() const { return is_clear_; }

 private:
  std::lock_guard<std::mutex> guard_;
  bool is_clear_;
};

}  // namespace skua::accelerator
