#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "mpi/base/units.hpp"

namespace skua::transport::shm {

// Tells whether another process's send buffer has just been written. Copying such a buffer in place is quick,
// but takes its cache lines away: the program then writes it, and reads what the sender has copied for it, at
// a third of the usual speed. A ring leaves both buffers where they are.
class SourceProbe {
 public:
  // `address` is the owner's, and `mapped` is ours.
  bool is_better_streamed(std::uint64_t address, const std::byte* mapped, std::size_t bytes);

 private:
  struct Visit {
    std::uint64_t address = 0;
    std::uint64_t bytes_after = 0;
    std::optional<std::uint64_t> contents;
    bool was_streamed = false;
  };

  Visit* find_recent(std::uint64_t address, std::size_t bytes);

  std::array<Visit, 32> visits_;
  std::uint64_t bytes_ = 0;
};

// Showing a buffer to a process that then declines it takes a microsecond or two. So the more it has declined
// in a row, the more of the next are not shown.
class MappingRespite {
 public:
  void note_declined() {
    left_ = next_length_;
    was_declined_ = true;
  }

  // To be asked once for each buffer.
  bool skips_one(std::size_t bytes) {
    // A long one takes so much longer to stream that it is always worth asking.
    if (bytes > 2 * MiB) return false;
    if (left_ != 0) {
      --left_;
      return true;
    }
    next_length_ = std::exchange(was_declined_, false) ? std::min(2 * next_length_ + 2, longest) : 0;
    return false;
  }

 private:
  // All lengths are even, or data that alternates would look the same each time that it is shown.
  static constexpr int longest = 14;

  int left_ = 0;
  int next_length_ = 0;
  bool was_declined_ = false;
};

}  // namespace skua::transport::shm
