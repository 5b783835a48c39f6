#include "tests/conformance/harness/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace skua::test {
namespace {

constexpr std::size_t guard_size = 256;

using Kind = test_device::Memory;

Kind rank_kind = Kind::host;

void fill_randomly(void* start, std::size_t size, int seed) {
  auto* bytes = static_cast<std::uint8_t*>(start);
  std::uint64_t state = static_cast<std::uint64_t>(seed) * 0xd1342543de82ef95;
  for (std::size_t offset = 0; offset < size; offset += sizeof state) {
    state += 0x9e3779b97f4a7c15;
    std::uint64_t value = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
    value ^= value >> 27;
    if (size - offset >= sizeof value) {
      std::memcpy(bytes + offset, &value, sizeof value);
    } else {
      std::memcpy(bytes + offset, &value, size - offset);
    }
  }
}

// Calls visit(offset in the contents, offset from the origin, length) for each block.
void for_each_block(std::size_t size, Spread spread, auto visit) {
  std::ptrdiff_t place = 0;
  for (std::size_t offset = 0; offset < size; offset += spread.block, place += spread.stride) {
    visit(offset, place, std::min(spread.block, size - offset));
  }
}

}  // namespace

void choose_memory_for(int rank) { rank_kind = test_device::memory_for(rank); }

Bytes random_bytes(std::size_t count, int seed) {
  Bytes bytes(count);
  fill_randomly(bytes.data(), count, seed);
  return bytes;
}

Words random_words(std::size_t count, int seed) {
  Words words(count);
  fill_randomly(words.data(), count * sizeof(std::uint32_t), seed);
  return words;
}

testing::AssertionResult same_bytes(const void* actual, std::size_t actual_size, const void* expected,
                                    std::size_t expected_size) {
  if (actual_size != expected_size) {
    return testing::AssertionFailure() << actual_size << " bytes instead of " << expected_size;
  }
  if (actual_size == 0 || std::memcmp(actual, expected, actual_size) == 0) return testing::AssertionSuccess();
  const auto* start = static_cast<const std::uint8_t*>(actual);
  const auto [got, wanted] =
      std::mismatch(start, start + actual_size, static_cast<const std::uint8_t*>(expected));
  return testing::AssertionFailure() << "byte " << got - start << " of " << actual_size << " is " << +*got
                                     << (*got == blank_byte ? " (blank)" : "") << " instead of " << +*wanted;
}

Memory::Memory(std::size_t size, Spread spread)
    : size_(size), spread_(spread.block > 0 ? spread : Spread{size, 0}), kind_(rank_kind) {
  const std::size_t reach = size == 0 ? 0 : (size - 1) / spread_.block * std::abs(spread_.stride);
  origin_ = guard_size + (spread_.stride < 0 ? reach : 0);
  allocation_size_ = guard_size + reach + spread_.block + guard_size;
  allocation_ = static_cast<std::uint8_t*>(test_device::allocate(kind_, allocation_size_));
  store(nullptr, 0);
}

Memory::~Memory() { test_device::release(kind_, allocation_); }

void Memory::store(const void* contents, std::size_t size) {
  ASSERT_LE(size, size_);
  Bytes image(allocation_size_, blank_byte);
  for_each_block(size, spread_, [&](std::size_t offset, std::ptrdiff_t place, std::size_t length) {
    std::copy_n(static_cast<const std::uint8_t*>(contents) + offset, length, &image[origin_ + place]);
  });
  test_device::upload(kind_, allocation_, image.data(), allocation_size_);
}

void Memory::load(void* contents) const {
  const auto image = std::make_unique_for_overwrite<std::uint8_t[]>(allocation_size_);
  test_device::download(kind_, image.get(), allocation_, allocation_size_);
  for_each_block(size_, spread_, [&](std::size_t offset, std::ptrdiff_t place, std::size_t length) {
    std::memcpy(static_cast<std::uint8_t*>(contents) + offset, &image[origin_ + place], length);
    std::memset(&image[origin_ + place], blank_byte, length);
  });
  if (image[0] == blank_byte && std::memcmp(&image[0], &image[1], allocation_size_ - 1) == 0) return;
  const std::uint8_t* stray = std::find_if(image.get(), image.get() + allocation_size_,
                                           [](std::uint8_t byte) { return byte != blank_byte; });
  ADD_FAILURE() << "A guard or gap was overwritten at offset " << stray - &image[origin_]
                << " of a buffer of " << size_ << " bytes";
}

testing::AssertionResult Memory::holds(const void* expected, std::size_t size) const {
  const Bytes contents = read();
  Bytes padded(std::max(size, size_), blank_byte);
  std::copy_n(static_cast<const std::uint8_t*>(expected), size, padded.data());
  return same(contents, padded);
}

}  // namespace skua::test
