#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "mpi/datatype/explicit_packing.hpp"
#include "mpi/datatype/runs.hpp"
#include "tests/unit/datatype/type_map.hpp"

namespace skua {
namespace {

using Bytes = std::vector<std::byte>;

// Some elements of a random type in memory full of random bytes.
struct Sample {
  explicit Sample(unsigned seed) : random(seed), map(random.next(static_cast<int>(seed % 4) + 1)) {
    count = map.entries.size() < 8 ? random.between(1, 80) : random.between(1, 3);
    all.add(map, 0, count);
    for (const auto& entry : all.entries) {
      for (Displacement i = 0; i < entry.size; ++i) offsets.push_back(entry.offset + i);
    }
    if (offsets.empty()) return;
    const auto [low, high] = std::minmax_element(offsets.begin(), offsets.end());
    lowest = *low;
    memory.resize(*high - lowest + 1);
    for (const Displacement offset : offsets) {
      memory[offset - lowest] = static_cast<std::byte>(random.between(0, 255));
    }
    for (const Displacement offset : offsets) packed.push_back(memory[offset - lowest]);
    from = random.between(0, std::ssize(offsets));
    length = random.between(0, std::ssize(offsets) - from);
  }

  Buffer buffer(Bytes& storage) const {
    return {Buffer::displace(storage.data(), -lowest), count, map.type.get()};
  }

  RandomTypes random;
  TypeMap map;
  Count count;
  TypeMap all;
  // Where each packed byte lies.
  std::vector<Displacement> offsets;
  Displacement lowest = 0;
  Bytes memory;
  Bytes packed;
  // A range of the packed form.
  Count from = 0;
  Count length = 0;
};

void check_bounds(Sample& sample) {
  const Datatype& type = *sample.map.type;
  EXPECT_EQ(type.size() * sample.count, sample.packed.size());
  EXPECT_EQ(type.lower_bound(), sample.map.lower);
  EXPECT_EQ(type.upper_bound(), sample.map.upper);
  EXPECT_EQ(footprint(type, sample.count).offset, sample.lowest);
  EXPECT_EQ(footprint(type, sample.count).bytes, sample.memory.size());
}

void check_packing(Sample& sample) {
  Bytes piece(sample.length);
  pack(sample.buffer(sample.memory), sample.from, piece);
  EXPECT_TRUE(std::equal(piece.begin(), piece.end(), sample.packed.begin() + sample.from));

  Bytes expected(sample.memory.size());
  Bytes actual(sample.memory.size());
  for (Count i = 0; i < sample.length; ++i)
    expected[sample.offsets[sample.from + i] - sample.lowest] = piece[i];
  unpack(sample.buffer(actual), sample.from, piece);
  EXPECT_TRUE(actual == expected);

  copy(sample.buffer(sample.memory), sample.buffer(actual), sample.packed.size());
  EXPECT_TRUE(actual == sample.memory);
}

void check_runs(Sample& sample) {
  std::vector<Displacement> seen;
  const auto add_run = [&](Displacement offset, std::size_t length) {
    seen.resize(seen.size() + length);
    std::iota(seen.end() - static_cast<Count>(length), seen.end(), offset);
  };
  for_each_run(*sample.map.type, sample.from, sample.length, [&](Displacement offset, std::size_t length) {
    EXPECT_TRUE(length != 0 && (seen.empty() || seen.back() + 1 != offset));
    add_run(offset, length);
  });
  const auto first = sample.offsets.begin() + sample.from;
  EXPECT_TRUE(std::equal(seen.begin(), seen.end(), first, first + sample.length));

  if (const auto pattern = as_strided(*sample.map.type, sample.count)) {
    seen.clear();
    for (Count row = 0; row < static_cast<Count>(pattern->rows); ++row)
      add_run(pattern->offset + row * pattern->stride, pattern->block);
    EXPECT_TRUE(seen == sample.offsets);
  }
}

void check_elements_and_external32(Sample& sample) {
  const Datatype& type = *sample.map.type;
  Bytes expected = sample.packed;
  Count elements = 0;
  Count bytes = 0;
  for (const auto& entry : sample.all.entries) {
    if (bytes <= sample.from && sample.from < bytes + entry.size) {
      EXPECT_EQ(type.basic_elements_in(bytes), elements);
      EXPECT_EQ(type.basic_elements_in(sample.from).has_value(), sample.from == bytes);
      EXPECT_EQ(type.bytes_of_basic_elements(elements), bytes);
    }
    std::reverse(expected.begin() + bytes, expected.begin() + bytes + entry.size);
    bytes += entry.size;
    ++elements;
  }
  Bytes external(bytes);
  EXPECT_EQ(pack_external32_at(sample.buffer(sample.memory), external.data(), bytes, 0), bytes);
  EXPECT_TRUE(external == expected);
  Bytes back(sample.memory.size());
  unpack_external32_at(sample.buffer(back), external.data(), bytes, 0);
  EXPECT_TRUE(back == sample.memory);
}

TEST(RandomTypes, AgreeWithTheirTypeMaps) {
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Sample sample(seed);
    check_bounds(sample);
    check_packing(sample);
    check_runs(sample);
    check_elements_and_external32(sample);
  }
}

// Fields that are all in order, or not, in rows of every narrow stride, moved up to the edge of a mapping.
TEST(RandomTypes, NarrowRowsTouchOnlyTheirData) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t room = round_up(32 * KiB, page);
  auto* const mapping = static_cast<std::byte*>(
      mmap(nullptr, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(mapping + room, page, PROT_NONE), 0);
  RandomTypes random(1);
  for (int trial = 0; trial < 1500 && !HasFailure(); ++trial) {
    const Count stride = random.between(2, trial % 4 == 0 ? 150 : 70);
    const Count rows = random.between(1, 200);
    std::vector<int> places;
    for (int place = 0, chance = static_cast<int>(random.between(1, 9)); place < stride; ++place) {
      if (place == 0 || (trial % 2 == 0 ? place * 10 < chance * stride : random.between(0, 9) < chance))
        places.push_back(place);
    }
    const Count span = (rows - 1) * stride + places.back() + 1;
    if (trial % 7 == 0) std::swap(places.front(), places.back());
    const auto type = make_resized(*make_indexed_block(1, places, Datatype::byte()), 0, stride);
    const Buffer buffer{mapping + room - span, rows, type.get()};

    Bytes packed(buffer.bytes());
    Bytes expected(span, std::byte{0xee});
    std::ranges::copy(expected, buffer.address);
    for (std::size_t i = 0; i < packed.size(); ++i) {
      packed[i] = static_cast<std::byte>(i % 233);
      expected[i / places.size() * stride + places[i % places.size()]] = packed[i];
    }
    unpack(buffer, 0, packed);
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), buffer.address)) << trial;
    Bytes back(packed.size() + 64);
    pack(buffer, 0, std::span(back).first(packed.size()));
    packed.resize(back.size());
    EXPECT_TRUE(back == packed) << trial;
  }
  munmap(mapping, room + page);
}

}  // namespace
}  // namespace skua
