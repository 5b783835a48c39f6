#include "transport/shm/joint_copy.hpp"

#include <algorithm>

#include "mpi/base/spinner.hpp"

namespace skua::transport::shm {
namespace {

std::size_t length_at(const JointCopy::Invitation& invitation, std::size_t offset) {
  return std::min(invitation.chunk_bytes, invitation.bytes - offset);
}

}  // namespace

JointCopy::Invitation JointCopy::begin(Direction direction, const RemoteMemory& own,
                                       const RemoteMemory& other, std::size_t bytes) {
  // Large enough to hide a system call, and small enough for the two ends to finish together.
  constexpr std::size_t usual_chunk = 512 * KiB;
  const std::size_t chunks = std::min<std::size_t>(2 * divide_up(bytes, 2 * usual_chunk), UINT16_MAX);
  const std::size_t chunk_bytes = round_up(divide_up(bytes, chunks), cache_line);

  const std::uint32_t generation = claims_.load(std::memory_order_relaxed).generation + 1;
  chunks_helped_.store(0, std::memory_order_relaxed);
  help_failed_.store(false, std::memory_order_relaxed);
  claims_.store({generation, 1, static_cast<std::uint16_t>(divide_up(bytes, chunk_bytes))},
                std::memory_order_release);
  return {generation, direction, other.address, own, bytes, chunk_bytes};
}

std::optional<std::size_t> JointCopy::claim(const Invitation& invitation, End end) {
  Claims claims = claims_.load();
  while (claims.generation == invitation.generation && claims.front < claims.back) {
    Claims after = claims;
    const std::size_t chunk = end == End::front ? after.front++ : --after.back;
    if (claims_.compare_exchange_weak(claims, after)) return chunk * invitation.chunk_bytes;
  }
  return std::nullopt;
}

bool JointCopy::lead(const Invitation& invitation, Neighbour& helper, const RemoteMemory& other) {
  auto* own = reinterpret_cast<std::byte*>(invitation.leader_memory.address);
  bool copied = true;
  for (std::optional<std::size_t> offset = 0; offset; offset = claim(invitation, End::front)) {
    copied = copied &&
             helper.copy(invitation.direction, other, *offset, own + *offset, length_at(invitation, *offset));
  }

  // The helper waits for nothing while it holds a chunk.
  const std::size_t claimed_by_helper =
      divide_up(invitation.bytes, invitation.chunk_bytes) - claims_.load().back;
  for (Spinner spinner; chunks_helped_.load(std::memory_order_acquire) != claimed_by_helper;) spinner.pause();
  return copied && !help_failed_;
}

void JointCopy::help(const Invitation& invitation, Neighbour& leader) {
  if (invitation.leader_memory.block_bytes == 0 && !leader.allows_cross_memory()) return;
  const Direction direction = invitation.direction == Direction::read ? Direction::write : Direction::read;
  auto* own = reinterpret_cast<std::byte*>(invitation.helper_address);
  while (const auto offset = claim(invitation, End::back)) {
    const std::size_t length = length_at(invitation, *offset);
    if (!leader.copy(direction, invitation.leader_memory, *offset, own + *offset, length))
      help_failed_ = true;
    ++chunks_helped_;
  }
}

}  // namespace skua::transport::shm
