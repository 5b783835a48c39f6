#include "transport/shm/joint_copy.hpp"

#include "mpi/base/spinner.hpp"

namespace skua::transport::shm {

JointCopy::Invitation JointCopy::begin(Direction direction, const RemoteMemory& own,
                                       std::uint64_t helper_address, std::size_t bytes,
                                       bool helper_is_slower) {
  // Large enough to hide a system call, and small enough for the two ends to finish together.
  const std::size_t usual_chunk = helper_is_slower ? 64 * KiB : 512 * KiB;
  const std::size_t chunks = std::min<std::size_t>(2 * divide_up(bytes, 2 * usual_chunk), UINT16_MAX);
  const std::size_t chunk_bytes = round_up(divide_up(bytes, chunks), cache_line);

  const std::uint32_t generation = claims_.load(std::memory_order_relaxed).generation + 1;
  chunks_helped_.store(0, std::memory_order_relaxed);
  help_failed_.store(false, std::memory_order_relaxed);
  claims_.store({generation, 1, static_cast<std::uint16_t>(divide_up(bytes, chunk_bytes))},
                std::memory_order_release);
  return {generation, direction, helper_address, own, bytes, chunk_bytes};
}

std::optional<std::size_t> JointCopy::claim_front(const Invitation& invitation) {
  for (Claims claims = claims_.load(); claims.front < claims.back;) {
    Claims after = claims;
    ++after.front;
    if (claims_.compare_exchange_weak(claims, after)) return claims.front * invitation.chunk_bytes;
  }
  return std::nullopt;
}

std::optional<std::size_t> JointCopy::claim_back(const Invitation& invitation,
                                                 std::optional<int>& front_seen) {
  for (Claims claims = claims_.load(); claims.generation == invitation.generation;) {
    // The leader would be done with as many as it has taken meanwhile before the helper is done with one.
    const int leaders_pace = claims.front - front_seen.value_or(claims.front);
    if (claims.back - claims.front < std::max(leaders_pace, 1)) break;
    Claims after = claims;
    --after.back;
    if (!claims_.compare_exchange_weak(claims, after)) continue;
    front_seen = after.front;
    return after.back * invitation.chunk_bytes;
  }
  return std::nullopt;
}

// The helper waits for nothing while it holds a chunk.
bool JointCopy::await_helper(const Invitation& invitation, const Neighbour& helper) const {
  const std::size_t claimed_by_helper =
      divide_up(invitation.bytes, invitation.chunk_bytes) - claims_.load().back;
  for (Spinner spinner; chunks_helped_.load(std::memory_order_acquire) != claimed_by_helper;) {
    if (helper.has_ended()) return false;
    spinner.pause();
  }
  return !help_failed_;
}

void JointCopy::help(const Invitation& invitation, Neighbour& leader) {
  if (invitation.leader_memory.block_bytes == 0 && !leader.allows_cross_memory()) return;
  const Direction direction = invitation.direction == Direction::read ? Direction::write : Direction::read;
  auto* own = reinterpret_cast<std::byte*>(invitation.helper_address);
  std::optional<int> front_seen;
  while (const auto offset = claim_back(invitation, front_seen)) {
    const std::size_t length = invitation.length_at(*offset);
    if (!leader.copy(direction, invitation.leader_memory, *offset, own + *offset, length))
      help_failed_ = true;
    ++chunks_helped_;
  }
}

}  // namespace skua::transport::shm
