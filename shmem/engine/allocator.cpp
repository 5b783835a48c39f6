#include "shmem/engine/allocator.hpp"

#include <algorithm>

#include "mpi/base/units.hpp"

namespace skua::shmem {

Allocator::Allocator(std::size_t bytes) : capacity_(bytes) { add_gap(0, bytes); }

std::optional<std::size_t> Allocator::allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > capacity_) return std::nullopt;
  bytes = round_up(bytes, cache_line);
  for (auto gap = gaps_by_size_.lower_bound({bytes, 0}); gap != gaps_by_size_.end(); ++gap) {
    const auto [room, start] = *gap;
    const std::size_t offset = round_up(start, alignment);
    if (offset - start > room - bytes) continue;
    take(start, offset, bytes);
    return offset;
  }
  return std::nullopt;
}

std::optional<std::size_t> Allocator::size_of(std::size_t offset) const {
  const auto block = blocks_.find(offset);
  return block == blocks_.end() ? std::nullopt : std::optional(block->second);
}

bool Allocator::resize(std::size_t offset, std::size_t bytes) {
  const std::size_t old_bytes = blocks_.at(offset);
  const auto gap_after = gaps_.find(offset + old_bytes);
  if (bytes > old_bytes + (gap_after == gaps_.end() ? 0 : gap_after->second)) return false;
  release(offset);
  take(std::prev(gaps_.upper_bound(offset))->first, offset, round_up(bytes, cache_line));
  return true;
}

void Allocator::release(std::size_t offset) {
  std::size_t bytes = blocks_.extract(offset).mapped();
  if (gaps_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
  const auto after = gaps_.lower_bound(offset);
  const auto before = after == gaps_.begin() ? gaps_.end() : std::prev(after);
  if (before != gaps_.end() && before->first + before->second == offset) {
    offset = before->first;
    bytes += remove_gap(offset);
  }
  add_gap(offset, bytes);
}

void Allocator::take(std::size_t gap, std::size_t offset, std::size_t bytes) {
  const std::size_t gap_end = gap + remove_gap(gap);
  add_gap(gap, offset - gap);
  add_gap(offset + bytes, gap_end - (offset + bytes));
  blocks_.emplace(offset, bytes);
  high_water_ = std::max(high_water_, offset + bytes);
}

void Allocator::add_gap(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  gaps_.emplace(offset, bytes);
  gaps_by_size_.emplace(bytes, offset);
}

std::size_t Allocator::remove_gap(std::size_t offset) {
  const std::size_t bytes = gaps_.extract(offset).mapped();
  gaps_by_size_.erase({bytes, offset});
  return bytes;
}

}  // namespace skua::shmem
