#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace skua::transport::shm {

// Tells whether another process's send buffer has just been written on a core that shares no cache with this
// one. Copying such a buffer in place is quick, but takes its lines away: the program then writes it, and
// reads what the sender has copied for it, at a third of the usual speed. A ring leaves both buffers where
// they are.
class SourceProbe {
 public:
  // `address` is the owner's, and `mapped` is ours. It must be asked about every message.
  bool is_fresh_and_far(std::uint64_t address, const std::byte* mapped, std::size_t bytes);

 private:
  struct Visit {
    std::uint64_t address = 0;
    std::uint64_t bytes_after = 0;
  };

  bool note_visit(std::uint64_t address, std::size_t bytes);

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
