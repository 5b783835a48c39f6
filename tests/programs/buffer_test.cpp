// The benchmark's results are only worth having if it notices wrong data.

#include "bench/buffer.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace bench {
namespace {

const Memory memory{
    std::malloc, std::free,
    [](void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); },
    [](void* address, unsigned char value, std::size_t bytes) { std::memset(address, value, bytes); }};

class BenchBuffer : public testing::TestWithParam<std::size_t> {
 protected:
  Buffer buffer_{memory, GetParam(), values_of(1)};
};

TEST_P(BenchBuffer, NoticesOneWrongByte) {
  for (const std::size_t offset : {std::size_t{0}, GetParam() / 2, GetParam() - 1}) {
    buffer_.fill(2);
    EXPECT_NO_THROW(buffer_.verify(2));
    static_cast<unsigned char*>(buffer_.data())[offset] ^= 1;
    EXPECT_THROW(buffer_.verify(2), std::runtime_error);
  }
}

TEST_P(BenchBuffer, NoticesDataThatIsMissingOrStale) {
  buffer_.clear();
  EXPECT_THROW(buffer_.verify(2), std::runtime_error);
  buffer_.fill(1);
  EXPECT_THROW(buffer_.verify(2), std::runtime_error);
}

TEST_P(BenchBuffer, NoticesDataFromAnotherRank) {
  Buffer other(memory, GetParam(), values_of(0));
  other.fill(2);
  std::memcpy(buffer_.data(), other.data(), GetParam());
  EXPECT_THROW(buffer_.verify(2), std::runtime_error);
}

INSTANTIATE_TEST_SUITE_P(Sizes, BenchBuffer, testing::Values(1, 7, 8, 4099, 600001));

}  // namespace
}  // namespace bench
