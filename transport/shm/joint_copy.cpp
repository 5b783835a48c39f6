#include "transport/shm/joint_copy.hpp"

#include <sched.h>

#include <algorithm>

namespace skua::transport::shm {
namespace {

std::size_t length_at(const JointCopy::Invitation& invitation, std::size_t offset) {
  return std::min(invitation.chunk_bytes, invitation.bytes - offset);
}

}  // namespace

JointCopy::Invitation JointCopy::begin(const RemoteMemory& source, const RemoteMemory& destination,
                                       std::size_t bytes) {
  // Large enough to hide a system call, and small enough for the two ends to finish together.
  constexpr std::size_t usual_chunk = 512 * KiB;
  const std::size_t chunks = std::min<std::size_t>(2 * divide_up(bytes, 2 * usual_chunk), UINT16_MAX);
  const std::size_t chunk_bytes = round_up(divide_up(bytes, chunks), cache_line);

  const std::uint32_t generation = claims_.load(std::memory_order_relaxed).generation + 1;
  pushed_.store(0, std::memory_order_relaxed);
  push_failed_.store(false, std::memory_order_relaxed);
  claims_.store({generation, 1, static_cast<std::uint16_t>(divide_up(bytes, chunk_bytes))},
                std::memory_order_release);
  return {generation, reinterpret_cast<const std::byte*>(source.address), destination, bytes, chunk_bytes};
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

bool JointCopy::pull(const Invitation& invitation, Neighbour& sender, const RemoteMemory& source) {
  auto* destination = reinterpret_cast<std::byte*>(invitation.destination.address);
  bool copied = true;
  for (std::optional<std::size_t> offset = 0; offset; offset = claim(invitation, End::front)) {
    copied = copied && sender.read(source, *offset, destination + *offset, length_at(invitation, *offset));
  }

  // The sender waits for nothing while it holds a chunk.
  constexpr int spins_before_yield = 2000;
  const std::size_t claimed_by_sender = divide_up(invitation.bytes, invitation.chunk_bytes) - claims_.load().back;
  for (int spins = 0; pushed_.load(std::memory_order_acquire) != claimed_by_sender; ++spins) {
    if (spins < spins_before_yield) {
      cpu_relax();
    } else {
      sched_yield();
    }
  }
  return copied && !push_failed_;
}

void JointCopy::push(const Invitation& invitation, Neighbour& receiver) {
  if (invitation.destination.block_bytes == 0 && !receiver.allows_cross_memory()) return;
  while (const auto offset = claim(invitation, End::back)) {
    const bool copied =
        receiver.write(invitation.destination, *offset, invitation.source + *offset, length_at(invitation, *offset));
    if (!copied) push_failed_ = true;
    ++pushed_;
  }
}

}  // namespace skua::transport::shm
