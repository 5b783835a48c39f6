#pragma once

#include <algorithm>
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

    std::size_t length_at(std::size_t offset) const { return std::min(chunk_bytes, bytes - offset); }
  };

  // For the leader: begin(), send the invitation, then lead(), which is false if a chunk was not copied.
  Invitation begin(Direction direction, const RemoteMemory& own, std::uint64_t helper_address,
                   std::size_t bytes, bool helper_is_slower);
  // copy_part(offset, bytes) returns whether it has succeeded.
  template <class CopyPart>
  bool lead(const Invitation& invitation, const Neighbour& helper, CopyPart copy_part) {
    bool copied = true;
    for (std::optional<std::size_t> offset = 0; offset; offset = claim_front(invitation)) {
      copied = copied && copy_part(*offset, invitation.length_at(*offset));
    }
    return await_helper(invitation, helper) && copied;
  }

  // Does nothing if the copy is over.
  void help(const Invitation& invitation, Neighbour& leader);

 private:
  // Chunks [front, back) are unclaimed. The first one is the leader's from the start.
  struct alignas(8) Claims {
    std::uint32_t generation;
    std::uint16_t front;
    std::uint16_t back;
  };

  // These return the offset of the claimed chunk. `front_seen` is where the leader was at the helper's last
  // claim.
  std::optional<std::size_t> claim_front(const Invitation& invitation);
  std::optional<std::size_t> claim_back(const Invitation& invitation, std::optional<int>& front_seen);
  bool await_helper(const Invitation& invitation, const Neighbour& helper) const;

  std::atomic<Claims> claims_;
  std::atomic<std::uint32_t> chunks_helped_;
  std::atomic<bool> help_failed_;
};

}  // namespace skua::transport::shm
