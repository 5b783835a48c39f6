#include "mpi/rma/sweep.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "mpi/base/copy_past_cache.hpp"

namespace skua::rma {
namespace {

struct Sweeps {
  std::uintptr_t end = 0;
  std::size_t bytes = 0;
  // Programs repeat themselves, so this is the best guess at how long the present one will get.
  std::size_t bytes_before = 0;
};

}  // namespace

bool extends_long_sweep(const std::byte* to, std::size_t bytes) {
  if (bytes < shortest_swept) return false;
  thread_local Sweeps sweeps;
  const auto start = reinterpret_cast<std::uintptr_t>(to);
  if (std::exchange(sweeps.end, start + bytes) > start) sweeps.bytes_before = std::exchange(sweeps.bytes, 0);
  sweeps.bytes += bytes;
  // Unlike a message, it has no ring and no second core to share the cache with.
  return outgrows_cache(std::max(sweeps.bytes, sweeps.bytes_before) / 2);
}

}  // namespace skua::rma
