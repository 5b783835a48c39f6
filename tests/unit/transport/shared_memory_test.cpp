#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/base/units.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/huge_pages.hpp"

namespace skua::transport::shm {
namespace {

TEST(Heap, ABlockCanBeMappedByItsAddress) {
  const Heap::Block block = heap().allocate(10000);
  const Mapping second(block.address);
  block.data[9999] = std::byte{7};
  EXPECT_EQ(second.data()[9999], std::byte{7});
  EXPECT_TRUE(heap().release(block.data));
  EXPECT_EQ(second.data()[9999], std::byte{0}) << "the memory is given back though it is still mapped";
}

TEST(Heap, DescribesOnlyWhatLiesWithinABlock) {
  const Heap::Block block = heap().allocate(64 * KiB, SharedFile::Backing::on_first_touch, MiB);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.data) % MiB, 0U);
  EXPECT_EQ(heap().describe(block.data + 100, KiB).block_bytes, 64 * KiB);
  EXPECT_EQ(heap().describe(block.data + 100, 64 * KiB).block_bytes, 0U);
  EXPECT_FALSE(heap().release(block.data + 100));
  EXPECT_TRUE(heap().release(block.data));
}

TEST(Heap, RefusesAnAbsurdSize) { EXPECT_THROW(heap().allocate(std::size_t{1} << 60), Error); }

TEST(HugePages, MovingKeepsTheDataAndSparesUntouchedMemory) {
  constexpr std::size_t bytes = 16 * MiB;
  constexpr std::size_t touched = 6 * MiB;
  const Mapping memory(static_cast<std::byte*>(
                           mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                       bytes);
  auto* numbers = reinterpret_cast<std::uint64_t*>(memory.data());
  const std::size_t count = touched / sizeof *numbers;
  std::iota(numbers, numbers + count, 0);
  for (int use = 0; use < 200; ++use) favour_huge_pages(memory.data(), bytes);

  EXPECT_EQ(std::accumulate(numbers, numbers + count, std::uint64_t{0}), count * (count - 1) / 2);
  std::vector<unsigned char> resident(bytes / 2 / getpagesize());
  ASSERT_EQ(mincore(memory.data() + bytes / 2, bytes / 2, resident.data()), 0);
  EXPECT_TRUE(
      std::none_of(resident.begin(), resident.end(), [](unsigned char page) { return (page & 1) != 0; }));
}

}  // namespace
}  // namespace skua::transport::shm
