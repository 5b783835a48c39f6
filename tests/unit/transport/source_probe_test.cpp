// Only the decisions that do not depend on how long a load takes.

#include "transport/shm/source_probe.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "mpi/base/copy_past_cache.hpp"
#include "mpi/base/units.hpp"

namespace skua::transport::shm {
namespace {

class Probing : public testing::Test {
 protected:
  void SetUp() override {
    if (outgrows_core_cache(2 * buffer_.size())) GTEST_SKIP() << "needs a larger cache";
  }

  void rewrite() { std::ranges::fill(buffer_, std::byte{++version_}); }
  bool streams(std::uint64_t address = 0x10000, std::size_t bytes = 64 * KiB) {
    return probe_.is_better_streamed(address, buffer_.data(), bytes);
  }

 private:
  std::vector<std::byte> buffer_{64 * KiB};
  unsigned char version_ = 0;
  SourceProbe probe_;
};

TEST_F(Probing, StreamsABufferWhileItKeepsChanging) {
  EXPECT_FALSE(streams());
  streams();
  for (int use = 0; use < 3; ++use) {
    rewrite();
    EXPECT_TRUE(streams());
  }
  EXPECT_FALSE(streams());
}

TEST_F(Probing, ForgetsABufferAfterManyOthers) {
  streams();
  streams();
  for (std::uint64_t other = 1; other <= 32; ++other) EXPECT_FALSE(streams(other * MiB));
  rewrite();
  EXPECT_FALSE(streams());
}

TEST_F(Probing, LeavesAFewPagesInPlace) {
  for (int use = 0; use < 3; ++use) {
    rewrite();
    EXPECT_FALSE(streams(0x10000, 28 * KiB));
  }
}

int count_skipped(MappingRespite& respite) {
  int skipped = 0;
  while (respite.skips_one(1 * MiB)) ++skipped;
  return skipped;
}

TEST(MappingRespite, ShowsEveryLongBuffer) {
  MappingRespite respite;
  for (int refusal = 0; refusal < 2; ++refusal) {
    count_skipped(respite);
    respite.note_declined();
  }
  EXPECT_FALSE(respite.skips_one(4 * MiB));
  EXPECT_EQ(count_skipped(respite), 2);
}

TEST(MappingRespite, GrowsWithEachRefusalAndEndsWithAnAcceptance) {
  MappingRespite respite;
  EXPECT_EQ(count_skipped(respite), 0);
  for (const int length : {0, 2, 6, 14, 14}) {
    respite.note_declined();
    EXPECT_EQ(count_skipped(respite), length);
  }
  EXPECT_EQ(count_skipped(respite), 0);
  respite.note_declined();
  EXPECT_EQ(count_skipped(respite), 0);
}

}  // namespace
}  // namespace skua::transport::shm
