#include "mpi/p2p/protocol.hpp"

#include <algorithm>
#include <array>

namespace skua::p2p {

// Packing is many small stores, so it goes by way of this core's cache.
void pack_to_shared(const Buffer& from, std::size_t offset, std::span<std::byte> out) {
  if (from.device != nullptr) return pack(from, offset, out);
  alignas(cache_line) std::array<std::byte, 8 * KiB> packed;
  for (std::size_t done = 0; done < out.size(); done += packed.size()) {
    const std::size_t bytes = std::min(packed.size(), out.size() - done);
    pack(from, offset + done, {packed.data(), bytes});
    copy_to_shared(out.data() + done, packed.data(), bytes);
  }
}

}  // namespace skua::p2p
