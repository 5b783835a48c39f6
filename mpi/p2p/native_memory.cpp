#include "mpi/p2p/native_memory.hpp"

#include "accelerator/device.hpp"
#include "mpi/base/parameters.hpp"

namespace skua::p2p {

using transport::network::Abilities;
using transport::network::Memory;

std::optional<Memory> in_place(const Abilities& network, const Buffer& buffer, std::size_t offset,
                               std::size_t bytes) {
  if (!buffer.is_dense() || bytes > network.transfer_limit) return {};
  std::byte* start = buffer.data() + offset;
  if (buffer.device == nullptr) return Memory{start, bytes};
  if (!*parameters().network_device_direct) return {};
  const std::optional<Memory> memory = buffer.device->describe(start, bytes);
  return memory && (network.memory_kinds & Abilities::bit(memory->gpu.kind)) != 0 ? memory : std::nullopt;
}

}  // namespace skua::p2p
