#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "transport/shm/neighbour.hpp"

namespace skua::transport::shm {

// One large copy, made by both its ends. The receiver claims chunks from the front and the sender, if it
// happens to be polling, from the back. So a busy sender stalls nobody, and each end keeps its part cached.
// This lies in shared memory and serves one copy after another.
class alignas(cache_line) JointCopy {
 public:
  // What the receiver sends to ask for help.
  struct Invitation {
    std::uint64_t generation;
    const std::byte* source;  // in the sender
    RemoteMemory destination;
    std::size_t bytes;
    std::size_t chunk_bytes;
  };

  // For the receiver: begin(), send the invitation, then pull(), which is false if a chunk was not copied.
  Invitation begin(const RemoteMemory& source, const RemoteMemory& destination, std::size_t bytes);
  bool pull(const Invitation& invitation, Neighbour& sender, const RemoteMemory& source);

  // For the sender. Does nothing if the copy is over.
  void push(const Invitation& invitation, Neighbour& receiver);

 private:
  // Chunks [front, back) are unclaimed. The first one is the receiver's from the start.
  struct alignas(8) Claims {
    std::uint32_t generation;
    std::uint16_t front;
    std::uint16_t back;
  };
  enum class End { front, back };

  // The offset of the claimed chunk.
  std::optional<std::size_t> claim(const Invitation& invitation, End end);

  std::atomic<Claims> claims_;
  std::atomic<std::uint32_t> pushed_;
  std::atomic<bool> push_failed_;
};

}  // namespace skua::transport::shm
