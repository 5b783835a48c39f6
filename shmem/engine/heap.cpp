// The symmetric heap's calls. PEs that ask for different sizes all get the largest, and so stay symmetric.

#include <bit>
#include <cstdio>
#include <cstring>

#include "shmem/engine/world.hpp"

namespace skua::shmem {
namespace {

std::byte* address_of(std::size_t offset) {
  return reinterpret_cast<std::byte*>(world().heap().start + offset);
}

std::size_t offset_of_block(const void* block) {
  const std::size_t offset = world().heap().offset_of(block);
  if (world().allocator->size_of(offset)) return offset;
  fail(ErrorClass::base, block, " is not a block of the symmetric heap, or has been freed already");
}

// Stands in for the barrier that each call has.
std::size_t agree_on(std::size_t bytes) {
  flush_all();
  return largest_of_all(bytes);
}

// Few programs check for NULL, so this says why they are about to crash.
void report_full_heap(std::size_t bytes) {
  World& state = world();
  if (own_pe() != 0 || std::exchange(state.has_reported_full_heap, true)) return;
  std::fprintf(stderr,
               "Skua MPI: the symmetric heap has no room for %zu bytes, so the allocation returns NULL. The "
               "largest free block has %zu of the heap's %zu bytes; SHMEM_SYMMETRIC_SIZE sets its size.\n",
               bytes, state.allocator->largest_gap(), state.heap().bytes);
}

std::byte* take(std::size_t bytes, std::size_t alignment) {
  if (const auto offset = world().allocator->allocate(bytes, alignment)) return address_of(*offset);
  report_full_heap(bytes);
  // The other PEs could crash and end the job before that is printed.
  synchronize(SHMEM_TEAM_WORLD);
  return nullptr;
}

}  // namespace

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return nullptr;
  if (!std::has_single_bit(alignment) || alignment > World::heap_alignment) {
    fail(ErrorClass::arg, "alignment is ", alignment, ", but must be a power of two up to ",
         World::heap_alignment);
  }
  return take(agree_on(bytes), alignment);
}

void* allocate_zeroed(std::size_t count, std::size_t width) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, width, &bytes)) bytes = SIZE_MAX;
  const std::byte* untouched = address_of(world().allocator->high_water());
  auto* block = static_cast<std::byte*>(allocate(bytes));
  if (block == nullptr) return nullptr;
  if (block < untouched) std::memset(block, 0, std::min<std::size_t>(bytes, untouched - block));
  synchronize(SHMEM_TEAM_WORLD);
  return block;
}

void* reallocate(void* block, std::size_t bytes) {
  if (block == nullptr) return allocate(bytes);
  if (bytes == 0) {
    deallocate(block);
    return nullptr;
  }
  Allocator& allocator = *world().allocator;
  const std::size_t offset = offset_of_block(block);
  bytes = agree_on(bytes);
  if (allocator.resize(offset, bytes)) return block;
  std::byte* moved = take(bytes, 1);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, block, *allocator.size_of(offset));
  allocator.release(offset);
  synchronize(SHMEM_TEAM_WORLD);
  return moved;
}

void deallocate(void* block) {
  if (block == nullptr) return;
  const std::size_t offset = offset_of_block(block);
  flush_all();
  synchronize(SHMEM_TEAM_WORLD);
  world().allocator->release(offset);
}

}  // namespace skua::shmem
