#include <gtest/gtest.h>

#include <random>

#include "mpi/base/error.hpp"
#include "pmix/launcher/placement/hosts.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace skua::fuzz {
namespace {

void mutate(std::string& text, const std::string& donor, std::mt19937& random) {
  const std::vector<std::string> pieces = {
      "0", "-1", "65537", "2147483648", "99999999999999999999", ":", "=", ",", "-", "[", "]",
      "@", " ",  "\n",    "#",          "\xff\xff\xff\xff"};
  const std::size_t place = random() % (text.size() + 1);
  const std::size_t length = random() % 6;
  switch (random() % 5) {
    case 0: text.replace(place, 1, 1, static_cast<char>(random())); break;
    case 1: text.erase(place, length); break;
    case 2: text.replace(place, length % 2, pieces[random() % pieces.size()]); break;
    case 3: text.insert(place, donor, random() % donor.size(), 4 * length); break;
    default: text.resize(place);
  }
}

TEST(Parsers, ReadOrRefuseMutatedInput) {
  const testing::ScratchFolder folder;
  std::filesystem::current_path(folder.path());
  std::mt19937 random(1);
  for (const Target& target : targets()) {
    SCOPED_TRACE(target.name);
    for (const std::string& sample : target.samples) EXPECT_TRUE(target.accepts(sample)) << sample;
    constexpr int trials = 2000;
    int accepted = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const auto any_sample = [&] { return target.samples[random() % target.samples.size()]; };
      std::string input = any_sample();
      for (int changes = 1 + (trial % 3); changes > 0; --changes) mutate(input, any_sample(), random);
      ASSERT_NO_THROW(accepted += target.accepts(input) ? 1 : 0) << ::testing::PrintToString(input);
    }
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, trials);
  }
}

TEST(Parsers, NothingHidesBehindANullInAnAddress) {
  EXPECT_THROW(launcher::check_host_name(std::string("::1") + '\0' + ";x"), Error);
}

}  // namespace
}  // namespace skua::fuzz
