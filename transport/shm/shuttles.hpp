#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace skua::transport::shm {

// Payload buffers that two processes pass back and forth: whoever receives a packet in one may answer in it.
// Reading has just brought its lines into that core's cache, so unlike a place in a ring it can be written
// without taking them from the other core. A payload may take several that lie side by side.
// This is one process's view.
class Shuttles {
 public:
  static constexpr unsigned count = 64;
  static constexpr unsigned none = count;

  // They start with the process in whose memory they lie. `bytes` is a power of 2.
  void place(std::byte* memory, std::size_t bytes, bool is_owner) {
    memory_ = memory;
    shift_ = std::countr_zero(bytes / count);
    held_ = is_owner ? UINT64_MAX : 0;
  }

  // The first shuttle for a payload, or `none`.
  unsigned pick(std::size_t bytes) const {
    constexpr unsigned most_for_one = 4;
    return span(bytes) <= most_for_one ? find_run(span(bytes)) : none;
  }
  // Whether those that lie side by side could take this much in several payloads.
  bool could_hold(std::size_t bytes) const { return find_run(span(bytes)) != none; }

  std::byte* data(unsigned shuttle) const { return memory_ + (std::size_t{shuttle} << shift_); }
  void give(unsigned shuttle, std::size_t bytes) { held_ &= ~run(shuttle, bytes); }
  void take(unsigned shuttle, std::size_t bytes) { held_ |= run(shuttle, bytes); }

 private:
  std::size_t span(std::size_t bytes) const { return ((bytes - 1) >> shift_) + 1; }
  std::uint64_t run(unsigned first, std::size_t bytes) const {
    return ((std::uint64_t{1} << span(bytes)) - 1) << first;
  }
  unsigned find_run(std::size_t length) const {
    std::uint64_t starts = held_;
    for (; length > 1 && starts != 0; --length) starts &= starts >> 1;
    return std::countr_zero(starts);
  }

  std::byte* memory_ = nullptr;
  int shift_ = 0;
  std::uint64_t held_ = 0;
};

}  // namespace skua::transport::shm
