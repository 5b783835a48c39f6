// Random nested datatypes move exactly the bytes of their type maps.

#include <algorithm>
#include <random>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

// A datatype beside its model. It is built on bytes, so alignment adds no padding.
struct Modelled {
  Type type;
  std::string recipe;
  Ints offsets;  // Of each byte, in the order in which they are sent.
  int lower = 0;
  int upper = 0;

  int extent() const { return upper - lower; }

  void append(const Modelled& part, int place, int copies) {
    for (int copy = 0; copy < copies; ++copy, place += part.extent()) {
      lower = offsets.empty() ? place + part.lower : std::min(lower, place + part.lower);
      upper = offsets.empty() ? place + part.upper : std::max(upper, place + part.upper);
      for (const int offset : part.offsets) offsets.push_back(place + offset);
    }
  }
};

class Generator {
 public:
  explicit Generator(int seed) : engine_(seed) {}

  int between(int low, int high) { return low + engine_() % (high - low + 1); }

  Modelled make(int depth) {
    if (depth == 0) return block(between(1, 4) == 1 ? between(1, 40) : 1 << between(0, 3));
    const Modelled part = make(depth - 1);
    switch (between(0, 5)) {
      case 0: return vector(part);
      case 1: return indexed(part);
      case 2: return structure(part, make(between(0, depth - 1)));
      case 3: return resized(part, between(-9, 9), reach(part) + between(0, 9));
      case 4: return subarray(part);
      default: return hvector(part);
    }
  }

 private:
  // The distance at which copies of a type cannot overlap.
  static int reach(const Modelled& part) {
    const auto [low, high] = std::ranges::minmax(part.offsets);
    return high + 1 - low;
  }

  static Modelled block(int size) {
    return {Type(ask(MPI_Type_contiguous, size, MPI_BYTE)), text(size, " bytes"), first_integers(size), 0,
            size};
  }

  static Modelled resized(const Modelled& part, int lower, int extent) {
    return {Type(ask(MPI_Type_create_resized, part.type, lower, extent)),
            text("resized(", part.recipe, ", ", lower, ", ", extent, ")"), part.offsets, lower,
            lower + extent};
  }

  int either_sign(int value) { return between(0, 2) == 0 ? -value : value; }

  Modelled vector(const Modelled& part) {
    const int count = between(1, 6);
    const int length = between(1, 3);
    const int stride = either_sign(length + between(0, 2));
    Modelled result{Type(ask(MPI_Type_vector, count, length, stride, part.type)),
                    text("vector(", count, ", ", length, ", ", stride, ", ", part.recipe, ")")};
    for (int i = 0; i < count; ++i) result.append(part, i * stride * part.extent(), length);
    return result;
  }

  Modelled hvector(const Modelled& part) {
    const int count = between(1, 9);
    const int stride = either_sign(reach(part) + between(0, 5));
    Modelled result{Type(ask(MPI_Type_create_hvector, count, 1, stride, part.type)),
                    text("hvector(", count, ", 1, ", stride, ", ", part.recipe, ")")};
    for (int i = 0; i < count; ++i) result.append(part, i * stride, 1);
    return result;
  }

  Modelled indexed(const Modelled& part) {
    Ints places = {-6, -3, 0, 3, 6};
    std::shuffle(places.begin(), places.end(), engine_);
    const Ints lengths = {between(0, 3), between(1, 3), between(0, 3), between(0, 3)};
    Modelled result{
        Type(ask(MPI_Type_indexed, lengths.size(), lengths.data(), places.data(), part.type)),
        text("indexed(", testing::PrintToString(std::pair(lengths, places)), ", ", part.recipe, ")")};
    for (std::size_t i = 0; i < lengths.size(); ++i)
      result.append(part, places[i] * part.extent(), lengths[i]);
    return result;
  }

  // Explicit bounds hide the natural ones of other members, so the result gets new bounds of its own.
  Modelled structure(const Modelled& first, const Modelled& second) {
    const int lengths[] = {1, 1};
    const int after = std::ranges::max(second.offsets) + 1 - std::ranges::min(first.offsets) + between(0, 3);
    const MPI_Aint places[] = {after, 0};
    const MPI_Datatype types[] = {first.type, second.type};
    Modelled result{Type(ask(MPI_Type_create_struct, 2, lengths, places, types)),
                    text("struct(", first.recipe, " at ", after, ", ", second.recipe, ")")};
    result.append(first, after, 1);
    result.append(second, 0, 1);
    return resized(result, std::ranges::min(result.offsets), reach(result));
  }

  Modelled subarray(const Modelled& part) {
    const Ints kept = {between(1, 3), between(1, 3)};
    const Ints starts = {between(0, 1), between(0, 1)};
    const Ints sizes = {kept[0] + starts[0] + between(0, 1), kept[1] + starts[1] + between(0, 1)};
    Modelled result{
        Type(ask(MPI_Type_create_subarray, 2, sizes.data(), kept.data(), starts.data(), MPI_ORDER_C,
                 part.type)),
        text("subarray(", testing::PrintToString(std::tuple(sizes, kept, starts)), ", ", part.recipe, ")")};
    for (int row = starts[0]; row < starts[0] + kept[0]; ++row) {
      result.append(part, (row * sizes[1] + starts[1]) * part.extent(), kept[1]);
    }
    return resized(result, 0, sizes[0] * sizes[1] * part.extent());
  }

  std::mt19937 engine_;
};

// Enough elements of a random type to hold a number of bytes, in test memory.
class Array {
 public:
  Array(int seed, int bytes)
      : element_(Generator(seed).make(1 + seed % 3)),
        count_((bytes + element_.offsets.size() - 1) / element_.offsets.size()),
        origin_(-std::ranges::min(element_.offsets)),
        memory_(origin_ + (count_ - 1) * element_.extent() + std::ranges::max(element_.offsets) + 1) {
    MPI_Type_commit(element_.type.address());
  }

  void* address() const { return memory_.data() + origin_; }
  int count() const { return count_; }
  int size() const { return count_ * element_.offsets.size(); }
  MPI_Datatype type() const { return element_.type; }
  const Modelled& element() const { return element_; }

  void write(const Bytes& stream) { memory_.write(image(stream)); }
  testing::AssertionResult holds(const Bytes& stream) const { return memory_.holds(image(stream)); }

 private:
  Bytes image(const Bytes& stream) const {
    Bytes bytes(memory_.size(), blank_byte);
    const std::size_t size = element_.offsets.size();
    const int* offsets = element_.offsets.data();
    std::uint8_t* start = bytes.data() + origin_;
    for (std::size_t done = 0; done < stream.size(); done += size, start += element_.extent()) {
      const std::uint8_t* part = &stream[done];
      for (std::size_t i = 0, end = std::min(size, stream.size() - done); i < end; ++i)
        start[offsets[i]] = part[i];
    }
    return bytes;
  }

  Modelled element_;
  int count_;
  int origin_;
  Memory memory_;
};

int bytes_in_round(int round) { return round % 25 == 0 ? 150 * KiB : round % 5 == 0 ? 9000 : 1 + round; }

TEST(TypeMap, SizesAndBounds) {
  for (int seed = 0; seed < 300; ++seed) {
    const Modelled model = Generator(seed + 300 * world_rank()).make(1 + seed % 4);
    const auto [low, high] = std::ranges::minmax(model.offsets);
    std::vector<MPI_Aint> actual(4);
    MPI_Type_get_extent(model.type, &actual[0], &actual[1]);
    MPI_Type_get_true_extent(model.type, &actual[2], &actual[3]);
    ASSERT_EQ(actual, (std::vector<MPI_Aint>{model.lower, model.extent(), low, high + 1 - low}))
        << model.recipe;
    ASSERT_EQ(ask(MPI_Type_size, model.type), model.offsets.size()) << model.recipe;
  }
}

TEST(TypeMap, SentAsOneTypeAndReceivedAsAnother) {
  for (int round = 0; round < 150; ++round) {
    Array outgoing(round * 97 + world_rank(), bytes_in_round(round));
    outgoing.write(random_bytes(outgoing.size(), round));
    MPI_Request send =
        ask(MPI_Isend, outgoing.address(), outgoing.count(), outgoing.type(), next_rank(), 0, MPI_COMM_WORLD);
    const MPI_Status status = ask(MPI_Probe, previous_rank(), 0, MPI_COMM_WORLD);
    const int size = ask(MPI_Get_count, &status, MPI_BYTE);
    const Array incoming(round * 89 + world_rank() + 50'000, size);
    MPI_Recv(incoming.address(), incoming.count(), incoming.type(), previous_rank(), 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    wait_for(send);
    EXPECT_TRUE(incoming.holds(random_bytes(size, round)))
        << incoming.count() << " of " << incoming.element().recipe;
  }
}

TEST(TypeMap, PackedAndUnpacked) {
  for (int round = 0; round < 100; ++round) {
    Array array(round + 100 * world_rank() + 90'000, bytes_in_round(round));
    SCOPED_TRACE(text(array.count(), " of ", array.element().recipe));
    const Bytes stream = random_bytes(array.size(), round);
    array.write(stream);
    const Memory packed(array.size());
    int position = 0;
    MPI_Pack(array.address(), array.count(), array.type(), packed.data(), packed.size(), &position,
             MPI_COMM_WORLD);
    EXPECT_TRUE(packed.holds(stream));
    array.write({});
    position = 0;
    MPI_Unpack(packed.data(), packed.size(), &position, array.address(), array.count(), array.type(),
               MPI_COMM_WORLD);
    EXPECT_TRUE(array.holds(stream));
  }
}

TEST(TypeMap, PackedAsExternal32) {
  constexpr int count = 3000;
  const Words words = random_words(count, 1);
  Words big_endian;
  for (const std::uint32_t word : words) big_endian.push_back(htobe32(word));
  const Type type = committed(ask(MPI_Type_vector, count, 1, 3, MPI_UINT32_T));
  Memory strided(count * sizeof(std::uint32_t), {4, 12});
  strided.write(words);
  const Memory packed(strided.size());
  const auto size = static_cast<MPI_Aint>(packed.size());

  MPI_Aint position = 0;
  MPI_Pack_external("external32", strided.data(), 1, type, packed.data(), size, &position);
  EXPECT_TRUE(packed.holds(big_endian));
  strided.write(Words{});
  position = 0;
  MPI_Unpack_external("external32", packed.data(), size, &position, strided.data(), 1, type);
  EXPECT_TRUE(strided.holds(words));
}

TEST(TypeMap, Broadcast) {
  for (int round = 0; round < 50; ++round) {
    Array array(round + 70'000, bytes_in_round(round));
    const Bytes stream = random_bytes(array.size(), round);
    const int root = round % world_size();
    if (world_rank() == root) array.write(stream);
    MPI_Bcast(array.address(), array.count(), array.type(), root, MPI_COMM_WORLD);
    EXPECT_TRUE(array.holds(stream)) << array.count() << " of " << array.element().recipe;
  }
}

TEST(TypeMap, DistributedArray) {
  // Rank 1 of a 2 x 2 grid has rows 0 to 2 of five, and every second pair of seven columns.
  const int sizes[] = {5, 7};
  const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int block_sizes[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const int grid[] = {2, 2};
  const Type share =
      committed(ask(MPI_Type_create_darray, 4, 1, 2, sizes, kinds, block_sizes, grid, MPI_ORDER_C, MPI_INT));
  const Ints expected = {2, 3, 6, 9, 10, 13, 16, 17, 20};
  const Memory whole(first_integers(35));
  const Memory part(expected.size() * sizeof(int));
  MPI_Sendrecv(whole.data(), 1, share, 0, 0, part.data(), expected.size(), MPI_INT, 0, 0, MPI_COMM_SELF,
               MPI_STATUS_IGNORE);
  EXPECT_EQ(part.read<int>(), expected);
}

}  // namespace
}  // namespace skua::test
