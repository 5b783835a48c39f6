// Signatures and overlaps of random datatypes, against plain lists of their elements and bytes.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "mpi/check/overlap.hpp"
#include "mpi/check/signature.hpp"
#include "mpi/datatype/constructors.hpp"

namespace skua::check {
namespace {

struct Model {
  Ref<const Datatype> type;
  // Each basic element and its offset.
  std::vector<std::pair<const Datatype*, Displacement>> elements;

  void append(const Model& part, Displacement offset) {
    for (const auto& [basic, at] : part.elements) elements.emplace_back(basic, at + offset);
  }
};

class Models : public testing::Test {
 protected:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  Model random_model(int depth) {
    if (depth == 0) {
      const Datatype& basic =
          Datatype::predefined(between(0, 3) != 0 ? PredefinedType::mpi_int : PredefinedType::mpi_short);
      return {basic, {{&basic, 0}}};
    }
    Model model;
    const Model first = random_model(between(0, depth - 1));
    if (between(0, 1) == 0) {
      const int count = between(1, 4);
      const Displacement stride = 4 * between(-4, 6);
      model.type = make_hvector(count, 1, stride, *first.type);
      for (int row = 0; row < count; ++row) model.append(first, row * stride);
      return model;
    }
    const Model second = random_model(between(0, depth - 1));
    const std::vector<Displacement> offsets{2 * between(0, 20), 2 * between(0, 20)};
    model.type =
        make_struct(std::vector<Count>{1, 1}, offsets, std::vector{first.type.get(), second.type.get()});
    model.append(first, offsets[0]);
    model.append(second, offsets[1]);
    return model;
  }

 private:
  std::mt19937 random_{7};
};

TEST_F(Models, AMessageMatchesIfItIsTheStartOfItsReceive) {
  int matches = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const Model sent = random_model(3);
    const Model room = random_model(3);
    const int count = between(0, 3);
    bool is_start = true;
    for (std::size_t at = 0; at < count * sent.elements.size(); ++at)
      is_start &=
          sent.elements[at % sent.elements.size()].first == room.elements[at % room.elements.size()].first;
    ASSERT_EQ(!Signature(Buffer{nullptr, count, sent.type.get()}).conflict_with(*room.type), is_start)
        << trial;
    matches += is_start && count != 0 ? 1 : 0;
  }
  EXPECT_GT(matches, 500);
}

TEST_F(Models, RegionsShareAByteIfTheirListsDo) {
  int interleaved = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::set<std::uintptr_t> bytes[2];
    const Model models[] = {random_model(2), random_model(2)};
    std::vector<Region> regions;
    for (const int side : {0, 1}) {
      const std::uintptr_t address = 4096 + between(0, 40);
      const int count = between(1, 2);
      regions.emplace_back(Buffer{reinterpret_cast<std::byte*>(address), count, models[side].type.get()});
      for (int element = 0; element < count; ++element) {
        for (const auto& [basic, offset] : models[side].elements) {
          for (std::size_t byte = 0; byte < basic->size(); ++byte)
            bytes[side].insert(address + element * models[side].type->extent() + offset + byte);
        }
      }
    }
    const std::optional<std::uintptr_t> shared = regions[0].byte_shared_with(regions[1]);
    if (shared) {
      ASSERT_TRUE(bytes[0].contains(*shared) && bytes[1].contains(*shared)) << trial;
    } else {
      ASSERT_TRUE(std::ranges::none_of(bytes[0], [&](auto byte) { return bytes[1].contains(byte); }))
          << trial;
      interleaved += *bytes[0].begin() < *bytes[1].rbegin() && *bytes[1].begin() < *bytes[0].rbegin() ? 1 : 0;
    }
  }
  EXPECT_GT(interleaved, 200);
}

}  // namespace
}  // namespace skua::check
