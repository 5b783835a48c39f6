#pragma once

#include <bit>
#include <cstddef>

namespace skua::transport::shm {

// Payload buffers that two processes pass back and forth: whoever receives a packet in one may answer in it.
// Reading has just brought its lines into that core's cache, so unlike a place in a ring it can be written
// without taking them from the other core. This is one process's view.
class Shuttles {
 public:
  static constexpr unsigned count = 8;
  static constexpr unsigned none = count;

  // They start with the process in whose memory they lie.
  void place(std::byte* memory, std::size_t bytes, bool is_owner) {
    memory_ = memory;
    bytes_each_ = bytes / count;
    held_ = is_owner ? (1U << count) - 1 : 0;
  }

  // The shuttle for a payload, or `none`.
  unsigned pick(std::size_t bytes) const {
    return held_ != 0 && bytes <= bytes_each_ ? std::countr_zero(held_) : none;
  }

  std::byte* data(unsigned shuttle) const { return memory_ + shuttle * bytes_each_; }
  void give(unsigned shuttle) { held_ &= ~(1U << shuttle); }
  void take(unsigned shuttle) { held_ |= 1U << shuttle; }

 private:
  std::byte* memory_ = nullptr;
  std::size_t bytes_each_ = 0;
  unsigned held_ = 0;
};

}  // namespace skua::transport::shm
