#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace skua::transport::shm {

// Payload buffers that two processes pass back and forth: whoever receives a packet in one may answer in it.
// Reading has just brought its lines into that core's cache, so unlike a place in a ring it can be written
// without taking them from the other core. A payload takes one, or two or four that lie side by side.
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
  unsigned pick(std::size_t bytes) const { return std::countr_zero(places_for(bytes)); }
  // How many payloads of this size could go now.
  unsigned room_for(std::size_t bytes) const { return std::popcount(places_for(bytes)); }

  std::byte* data(unsigned shuttle) const { return memory_ + (std::size_t{shuttle} << shift_); }
  void give(unsigned shuttle, std::size_t bytes) { held_ &= ~taken_by(shuttle, bytes); }
  void take(unsigned shuttle, std::size_t bytes) { held_ |= taken_by(shuttle, bytes); }

 private:
  // From here on they travel in fours, or each process could end up with part of every four, for good.
  static constexpr unsigned first_inseparable = 48;

  bool fits(std::size_t bytes, std::size_t shuttles) const { return bytes <= shuttles << shift_; }
  std::uint64_t taken_by(unsigned first, std::size_t bytes) const {
    if (fits(bytes, 1)) return std::uint64_t{1} << first;
    return std::uint64_t{fits(bytes, 2) && first < first_inseparable ? 0b11U : 0b1111U} << first;
  }
  // A bit for the first shuttle of each.
  std::uint64_t places_for(std::size_t bytes) const {
    constexpr std::uint64_t separable = (std::uint64_t{1} << first_inseparable) - 1;
    if (fits(bytes, 1)) return held_ & separable;
    const std::uint64_t pairs = held_ & held_ >> 1 & 0x5555'5555'5555'5555;
    const std::uint64_t fours = pairs & pairs >> 2 & 0x1111'1111'1111'1111;
    if (fits(bytes, 2)) return (pairs & separable) | fours;
    return fits(bytes, 4) ? fours : 0;
  }

  std::byte* memory_ = nullptr;
  int shift_ = 0;
  std::uint64_t held_ = 0;
};

}  // namespace skua::transport::shm
