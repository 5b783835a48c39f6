#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/accelerator/test_device.hpp"

namespace skua::test {

constexpr int KiB = 1024;
constexpr int MiB = 1024 * KiB;

using Bytes = std::vector<std::uint8_t>;
using Words = std::vector<std::uint32_t>;

// What memory holds until something is written to it.
constexpr std::uint8_t blank_byte = 0xa5;
constexpr std::uint32_t blank_word = 0xa5a5a5a5;

// Pseudo-random contents. A longer sequence starts with the shorter one of the same seed.
Bytes random_bytes(std::size_t count, int seed);
Words random_words(std::size_t count, int seed);

testing::AssertionResult same_bytes(const void* actual, std::size_t actual_size, const void* expected,
                                    std::size_t expected_size);

// Compares bit by bit and reports only the first difference, since the contents may be megabytes.
template <class T>
testing::AssertionResult same(const std::vector<T>& actual, const std::vector<T>& expected) {
  return same_bytes(actual.data(), actual.size() * sizeof(T), expected.data(), expected.size() * sizeof(T));
}

// Contents that lie in blocks, `stride` bytes from start to start. The default has no gaps.
struct Spread {
  std::size_t block = 0;
  std::ptrdiff_t stride = 0;
};

// A buffer between guard zones, of the kind that SKUA_TEST_MEMORY names.
// A read fails the test if a guard or a gap has changed.
class Memory {
 public:
  explicit Memory(std::size_t size, Spread spread = {});
  template <class T>
  explicit Memory(const std::vector<T>& contents) : Memory(contents.size() * sizeof(T)) {
    write(contents);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  std::uint8_t* data() const { return allocation_ + origin_; }
  std::size_t size() const { return size_; }

  template <class T>
  void write(const std::vector<T>& contents) {
    store(contents.data(), contents.size() * sizeof(T));
  }

  template <class T = std::uint8_t>
  std::vector<T> read() const {
    std::vector<T> contents(size_ / sizeof(T));
    load(contents.data());
    return contents;
  }

  template <class T>
  testing::AssertionResult holds(const std::vector<T>& expected) const {
    return holds(expected.data(), expected.size() * sizeof(T));
  }

 private:
  // Contents shorter than the buffer are followed by blanks.
  void store(const void* contents, std::size_t size);
  void load(void* contents) const;
  testing::AssertionResult holds(const void* expected, std::size_t size) const;

  std::size_t size_;
  Spread spread_;
  std::size_t origin_;
  std::size_t allocation_size_;
  test_device::Memory kind_;
  std::uint8_t* allocation_;
};

// Until this is called, all buffers are in host memory.
void choose_memory_for(int rank);

}  // namespace skua::test
