#include "mpi/datatype/section.hpp"

#include "mpi/datatype/runs.hpp"
#include "tests/unit/datatype/type_map.hpp"

namespace skua {
namespace {

using Places = std::vector<Displacement>;

// A random section of at least `bytes` bytes, and where each of them lies.
struct RandomSection {
  RandomSection(RandomTypes& random, Count bytes)
      : element(1 << random.between(0, 4)), section(nullptr, element) {
    for (Displacement byte = 0; byte < element; ++byte) places.push_back(byte);
    Displacement span = element;
    for (Count left = random.between(1, 3); left > 0; --left) {
      const Count extent = random.between(1, 4) + (left == 1 ? bytes / std::ssize(places) : 0);
      const Displacement stride = span * random.between(1, 2) * (random.between(0, 3) == 0 ? -1 : 1);
      section.add_dimension(extent, stride);
      const Places slice = std::exchange(places, {});
      for (Count index = 0; index < extent; ++index) {
        for (const Displacement place : slice) places.push_back(place + index * stride);
      }
      span = std::abs(stride) * extent;
    }
  }

  Count element;
  Section section;
  Places places;
};

Places places_of(const Datatype& type, Count count) {
  Places places;
  for_each_run(type, 0, count * type.size(), [&](Displacement offset, std::size_t length) {
    for (; length > 0; --length) places.push_back(offset++);
  });
  return places;
}

TEST(Section, AViewCoversWhatTheTypeWouldInAContiguousCopy) {
  int checked = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    RandomTypes random(seed);
    const TypeMap map = random.next(static_cast<int>(seed % 3));
    const Count count = random.between(1, 9);
    const auto [lowest, span] = footprint(*map.type, count);
    if (map.type->size() == 0 || span > 20000) continue;
    const RandomSection made(random, std::max<Count>(lowest, 0) + static_cast<Count>(span));
    if (lowest < 0) {
      EXPECT_EQ(thrown_by([&] { made.section.view(count, *map.type); }), ErrorClass::buffer);
      continue;
    }
    Places expected = places_of(*map.type, count);
    for (Displacement& place : expected) place = made.places.at(place);
    ASSERT_EQ(places_of(*made.section.view(count, *map.type), 1), expected);
    ++checked;
  }
  EXPECT_GT(checked, 500);
}

TEST(Section, AViewKeepsTheSignature) {
  const Datatype& real = named(PredefinedType::mpi_real);
  const Datatype& wide = named(PredefinedType::mpi_long);
  Section section(nullptr, 16);
  section.add_dimension(8, 32);
  EXPECT_EQ(section.view(1, *make_vector(5, 1, 3, real))->uniform_type(), &real);
  const Ref<Datatype> pair = make_struct(std::array{1, 1}, std::array{0, 24}, {{&real, &wide}});
  const Ref<Datatype> view = section.view(2, *pair);
  EXPECT_EQ(view->external32_size(), 2 * pair->external32_size());
  EXPECT_EQ(view->basic_elements_in(view->size()), 4);
}

TEST(Section, RefusesWhatDoesNotFit) {
  const Datatype& real = named(PredefinedType::mpi_real);
  Section section(nullptr, 4);
  section.add_dimension(3, 8);
  section.add_dimension(4, 100);
  EXPECT_EQ(thrown_by([&] { section.view(13, real); }), ErrorClass::buffer);
  EXPECT_EQ(thrown_by([&] { section.view(Count{1} << 62, real); }), ErrorClass::buffer);
  EXPECT_EQ(thrown_by([&] { section.partition_view(6, 2, real); }), ErrorClass::buffer);
  EXPECT_EQ(section.partition_view(2, 6, real)->extent(), 200);
}

}  // namespace
}  // namespace skua
