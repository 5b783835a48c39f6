#include "transport/shm/heap.hpp"

namespace skua::transport::shm {

Heap::Block Heap::allocate(std::size_t bytes, SharedFile::Backing backing, std::size_t alignment) {
  const std::lock_guard lock(mutex_);
  Segment segment = file_.append(bytes, backing, alignment);
  const Block block{segment.mapping.data(), segment.address};
  blocks_.emplace(block.data, std::move(segment));
  return block;
}

bool Heap::release(void* data) {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.find(static_cast<std::byte*>(data));
  if (block == blocks_.end()) return false;
  file_.discard(block->second.address);
  blocks_.erase(block);
  return true;
}

RemoteMemory Heap::describe(const std::byte* memory, std::size_t bytes) const {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::lock_guard lock(mutex_);
  auto after = blocks_.upper_bound(memory);
  if (after == blocks_.begin()) return {address};
  const auto& [start, segment] = *--after;
  const auto block_address = reinterpret_cast<std::uintptr_t>(start);
  if (address + bytes > block_address + segment.address.bytes) return {address};
  return {address, block_address, segment.address.offset, segment.address.bytes};
}

Heap& heap() {
  static Heap& instance = *new Heap;
  return instance;
}

}  // namespace skua::transport::shm
