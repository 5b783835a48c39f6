#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>

namespace skua::shmem {

// Hands out offsets in a heap. The same calls give the same offsets on every PE, and its books lie outside
// the heap, where a stray put cannot reach them. Blocks are whole cache lines.
class Allocator {
 public:
  explicit Allocator(std::size_t bytes);

  // `alignment` is a power of two.
  std::optional<std::size_t> allocate(std::size_t bytes, std::size_t alignment);
  // Nothing unless a block starts there. The two after it need one.
  std::optional<std::size_t> size_of(std::size_t offset) const;
  // False if the block would have to move.
  bool resize(std::size_t offset, std::size_t bytes);
  void release(std::size_t offset);

  std::size_t largest_gap() const { return gaps_by_size_.empty() ? 0 : gaps_by_size_.rbegin()->first; }
  // Nothing from here on has ever been handed out.
  std::size_t high_water() const { return high_water_; }

 private:
  void take(std::size_t gap, std::size_t offset, std::size_t bytes);
  void add_gap(std::size_t offset, std::size_t bytes);
  std::size_t remove_gap(std::size_t offset);

  std::size_t capacity_;
  std::size_t high_water_ = 0;
  // Sizes by offset.
  std::map<std::size_t, std::size_t> blocks_;
  std::map<std::size_t, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;
};

}  // namespace skua::shmem
