#include "mpi/p2p/device_staging.hpp"

#include <map>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "transport/processes.hpp"
#include "transport/shm/heap.hpp"

namespace skua::p2p::staging {
namespace {

// Pinning takes milliseconds in every process that uses an arena, so arenas are few and last as long as
// their owner.
constexpr std::size_t arena_bytes = 16 * MiB;
constexpr std::size_t slot_alignment = 4 * KiB;

struct Pool {
  OptionalMutex mutex;
  std::vector<std::byte*> arenas;
  // From start to end.
  std::map<std::byte*, std::byte*> taken;
  // The arenas of other processes, by owner and place in its heap. Owners go by name, since ids are reused.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::shared_ptr<std::byte>> mapped;

  // The lowest gap keeps the memory in use small.
  std::byte* find_gap(std::byte* arena, std::size_t bytes) const {
    std::byte* gap = arena;
    for (auto slot = taken.lower_bound(arena); slot != taken.end() && slot->first < gap + bytes; ++slot) {
      gap = slot->second;
    }
    return gap + bytes <= arena + arena_bytes ? gap : nullptr;
  }

  void unmap_arenas_of_departed() {
    std::erase_if(mapped, [](const auto& entry) {
      const auto& [key, arena] = entry;
      return !transport::find_by_name(key.first) && accelerator::unpin(arena.get());
    });
  }

  bool grow() {
    if ((arenas.size() + 1) * arena_bytes > *parameters().device_host_pool) return false;
    try {
      arenas.push_back(transport::shm::heap().allocate(arena_bytes).data);
      return true;
    } catch (const Error&) {
      return false;
    }
  }
};

Pool& pool() {
  static Pool& instance = *new Pool;
  return instance;
}

}  // namespace

std::span<std::byte> take(std::size_t bytes, accelerator::Device& device) {
  if (bytes == 0 || bytes > arena_bytes) return {};
  const Guard guard(pool().mutex);
  for (std::size_t index = 0; index < pool().arenas.size() || pool().grow(); ++index) {
    std::byte* arena = pool().arenas[index];
    if (std::byte* slot = pool().find_gap(arena, bytes)) {
      device.pin({arena, arena_bytes});
      pool().taken.emplace(slot, slot + round_up(bytes, slot_alignment));
      return {slot, bytes};
    }
  }
  return {};
}

void give_back(std::span<std::byte> slot) {
  const Guard guard(pool().mutex);
  pool().taken.erase(slot.data());
}

const std::byte* map(ProcessId owner, const transport::RemoteMemory& slot, accelerator::Device* device) {
  const Guard guard(pool().mutex);
  std::shared_ptr<std::byte>& arena = pool().mapped[{transport::name_of(owner), slot.block_offset}];
  if (arena == nullptr) {
    pool().unmap_arenas_of_departed();
    transport::RemoteMemory start = slot;
    start.address = slot.block_address;
    arena = transport::process(owner).neighbour().map(start);
  }
  if (device != nullptr) device->pin({arena.get(), arena_bytes});
  return arena.get() + (slot.address - slot.block_address);
}

}  // namespace skua::p2p::staging
