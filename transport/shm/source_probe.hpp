#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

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

// Showing a buffer to a process that then declines it takes a microsecond or two. So after one such, the next
// few are not shown.
class MappingRespite {
 public:
  void begin() { left_ = length; }
  bool skips_one() { return left_ != 0 && left_-- != 0; }

 private:
  static constexpr int length = 15;

  int left_ = 0;
};

}  // namespace skua::transport::shm
