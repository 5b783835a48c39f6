#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <vector>

#include "mpi/base/units.hpp"

namespace skua {

// Small blocks with no header, from one free list per size. Its user provides the locking.
class Pool {
 public:
  static constexpr std::size_t granule = 16;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  void* allocate(std::size_t bytes) {
    if (bytes > largest_pooled) return ::operator new(bytes);
    FreeBlock*& head = free_[divide_up(bytes, granule)];
    if (head == nullptr) [[unlikely]]
      return carve(bytes);
    FreeBlock* block = head;
    head = block->next;
    return block;
  }

  void release(void* block, std::size_t bytes) {
    if (bytes > largest_pooled) return ::operator delete(block);
    FreeBlock*& head = free_[divide_up(bytes, granule)];
    head = new (block) FreeBlock{head};
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr std::size_t largest_pooled = 0;  // so that the sanitizer sees every block
#else
  static constexpr std::size_t largest_pooled = 1024;
#endif

  struct FreeBlock {
    FreeBlock* next;
  };

  void* carve(std::size_t bytes);

  std::array<FreeBlock*, largest_pooled / granule + 1> free_{};
  std::vector<std::byte*> slabs_;
  std::size_t slab_left_ = 0;
};

}  // namespace skua
