#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "transport/shm/neighbour.hpp"

namespace skua::transport::shm {

// One large copy, made by both its ends. The leader claims chunks from the front and the helper, if it
// happens to be polling, from the back. So a busy helper stalls nobody, and each end keeps its part cached.
// This lies in shared memory and serves one copy after another.
class alignas(cache_line) JointCopy {
 public:
  // What the leader sends to ask for help.
  struct Invitation {
    std::uint32_t generation;
    Direction direction;  // as the leader sees it
    std::uint64_t helper_address;
    RemoteMemory leader_memory;
    std::size_t bytes;
    std::size_t chunk_bytes;
  };

  // For the leader: begin(), send the invitation, then lead(), which is false if a chunk was not copied.
  Invitation begin(Direction direction, const RemoteMemory& own, const RemoteMemory& other,
                   std::size_t bytes);
  bool lead(const Invitation& invitation, Neighbour& helper, const RemoteMemory& other);

  // Does nothing if the copy is over.
  void help(const Invitation& invitation, Neighbour& leader);

 private:
  // Chunks [front, back) are unclaimed. The first one is the leader's from the start.
  struct alignas(8) Claims {
    std::uint32_t generation;
    std::uint16_t front;
    std::uint16_t back;
  };
  enum class End { front, back };

  // The offset of the claimed chunk.
  std::optional<std::size_t> claim(const Invitation& invitation, End end);

  std::atomic<Claims> claims_;
  std::atomic<std::uint32_t> chunks_helped_;
  std::atomic<bool> help_failed_;
};

}  // namespace skua::transport::shm
