// Whether anything is on its way, which takes the figures of both ends to tell.

#include "mpi/base/hash.hpp"
#include "transport/network/network_transport.hpp"

namespace skua::transport::network {

// What one end adds the other takes away. Each direction has weights of its own, so no two errors cancel.
std::optional<std::uint64_t> Circuit::balance() const {
  if (awaited_ != 0 || (!failure_.empty() && is_missed())) return std::nullopt;
  // All that the other has sent came before its farewell, and it is no longer there to be counted.
  if (has_left_) return 0;
  if (!queued_.empty() || !early_.empty()) return std::nullopt;
  const auto weigh = [&](std::uint64_t from, std::uint64_t to, std::uint32_t frames, std::size_t loans) {
    const std::uint64_t direction = mix(mix(mix(0, from), to), transport_.lane_);
    return (direction | 1) * frames + (mix(direction, 0) | 1) * loans;
  };
  return weigh(transport_.own_name_, name_, frames_sent_, lent_.size()) -
         weigh(name_, transport_.own_name_, frames_delivered_, borrowed_.size());
}

std::optional<std::uint64_t> NetworkTransport::balance() const {
  if (parting_since_) return std::nullopt;
  std::uint64_t sum = 0;
  for (const auto& [name, circuit] : circuits_) {
    const std::optional<std::uint64_t> own = circuit.balance();
    if (!own) return std::nullopt;
    sum += *own;
  }
  return sum;
}

}  // namespace skua::transport::network
