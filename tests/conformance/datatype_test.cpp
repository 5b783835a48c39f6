// What datatypes say about themselves. The bytes that they move are checked in type_map_test.cpp.

#include <complex>
#include <cstddef>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

using Numbers = std::vector<MPI_Count>;

// Size, lower bound, extent, true lower bound and true extent, on which all forms of the queries must agree.
Numbers measures(MPI_Datatype type) {
  Numbers large(5);
  MPI_Type_size_c(type, &large[0]);
  MPI_Type_get_extent_c(type, &large[1], &large[2]);
  MPI_Type_get_true_extent_c(type, &large[3], &large[4]);
  Numbers deprecated(5);
  MPI_Type_size_x(type, &deprecated[0]);
  MPI_Type_get_extent_x(type, &deprecated[1], &deprecated[2]);
  MPI_Type_get_true_extent_x(type, &deprecated[3], &deprecated[4]);
  EXPECT_EQ(deprecated, large);
  MPI_Aint bounds[4];
  MPI_Type_get_extent(type, &bounds[0], &bounds[1]);
  MPI_Type_get_true_extent(type, &bounds[2], &bounds[3]);
  EXPECT_EQ(Numbers(bounds, bounds + 4), Numbers(large.begin() + 1, large.end()));
  EXPECT_EQ(ask(MPI_Type_size, type), large[0] > INT32_MAX ? MPI_Count{MPI_UNDEFINED} : large[0]);
  return large;
}

std::string name_of(MPI_Datatype type) {
  char name[MPI_MAX_OBJECT_NAME];
  const int length = ask(MPI_Type_get_name, type, name);
  return {name, name + length};
}

struct Contents {
  int combiner = MPI_UNDEFINED;
  Ints integers;
  std::vector<MPI_Aint> addresses;
  Numbers large_counts;
  std::vector<MPI_Datatype> types;

  bool operator==(const Contents&) const = default;
};

void PrintTo(const Contents& contents, std::ostream* stream) {
  *stream << testing::PrintToString(std::tie(contents.combiner, contents.integers, contents.addresses,
                                             contents.large_counts, contents.types));
}

Contents contents_of(MPI_Datatype type) {
  MPI_Count n[4];
  const int combiner = ask(MPI_Type_get_envelope_c, type, &n[0], &n[1], &n[2], &n[3]);
  Contents large{combiner, Ints(n[0]), std::vector<MPI_Aint>(n[1]), Numbers(n[2]),
                 std::vector<MPI_Datatype>(n[3])};
  if (combiner == MPI_COMBINER_NAMED) return large;
  Contents narrow = large;
  MPI_Type_get_contents_c(type, n[0], n[1], n[2], n[3], large.integers.data(), large.addresses.data(),
                          large.large_counts.data(), large.types.data());
  if (n[2] > 0) return large;
  int m[3];
  narrow.combiner = ask(MPI_Type_get_envelope, type, &m[0], &m[1], &m[2]);
  MPI_Type_get_contents(type, m[0], m[1], m[2], narrow.integers.data(), narrow.addresses.data(),
                        narrow.types.data());
  EXPECT_EQ(narrow, large);
  return large;
}

TEST(Datatype, PredefinedSizesAndNames) {
#define ROW(type, c_type) {type, #type, sizeof(c_type)}
  const std::tuple<MPI_Datatype, const char*, MPI_Count> rows[] = {
      ROW(MPI_CHAR, char),
      ROW(MPI_SIGNED_CHAR, char),
      ROW(MPI_UNSIGNED_CHAR, char),
      ROW(MPI_BYTE, char),
      ROW(MPI_PACKED, char),
      ROW(MPI_WCHAR, wchar_t),
      ROW(MPI_SHORT, short),
      ROW(MPI_UNSIGNED_SHORT, short),
      ROW(MPI_INT, int),
      ROW(MPI_UNSIGNED, int),
      ROW(MPI_LONG, long),
      ROW(MPI_UNSIGNED_LONG, long),
      ROW(MPI_UNSIGNED_LONG_LONG, long long),
      ROW(MPI_FLOAT, float),
      ROW(MPI_DOUBLE, double),
      ROW(MPI_LONG_DOUBLE, long double),
      ROW(MPI_INT8_T, char),
      ROW(MPI_UINT16_T, short),
      ROW(MPI_INT32_T, int),
      ROW(MPI_UINT64_T, long),
      ROW(MPI_C_BOOL, bool),
      ROW(MPI_CXX_BOOL, bool),
      ROW(MPI_AINT, MPI_Aint),
      ROW(MPI_OFFSET, MPI_Offset),
      ROW(MPI_COUNT, MPI_Count),
      ROW(MPI_C_DOUBLE_COMPLEX, double[2]),
      ROW(MPI_CXX_FLOAT_COMPLEX, float[2]),
      ROW(MPI_CXX_LONG_DOUBLE_COMPLEX, long double[2]),
      ROW(MPI_2INT, int[2]),
      ROW(MPI_INTEGER, int),
      ROW(MPI_REAL, float),
      ROW(MPI_DOUBLE_PRECISION, double),
      ROW(MPI_CHARACTER, char)};
#undef ROW
  for (const auto& [type, name, size] : rows) {
    EXPECT_EQ(name_of(type), name);
    EXPECT_EQ(measures(type), (Numbers{size, 0, size, 0, size})) << name;
    EXPECT_EQ(contents_of(type), Contents{MPI_COMBINER_NAMED}) << name;
  }
}

TEST(Datatype, PairsHaveThePaddingOfTheirStructs) {
  EXPECT_EQ(measures(MPI_SHORT_INT), (Numbers{6, 0, 8, 0, 8}));
  EXPECT_EQ(measures(MPI_DOUBLE_INT), (Numbers{12, 0, 16, 0, 12}));
  EXPECT_EQ(measures(MPI_LONG_DOUBLE_INT), (Numbers{20, 0, 32, 0, 20}));
  EXPECT_EQ(ask(MPI_Type_get_value_index, MPI_DOUBLE, MPI_INT), MPI_DOUBLE_INT);
  EXPECT_EQ(ask(MPI_Type_get_value_index, MPI_INT, MPI_INT), MPI_2INT);
  EXPECT_EQ(ask(MPI_Type_get_value_index, MPI_INT, MPI_FLOAT), MPI_DATATYPE_NULL);
}

TEST(Datatype, ConstructorsGiveTheirBoundsAndContents) {
  const int lengths[] = {2, 1};
  const int places[] = {5, -1};
  const MPI_Aint bytes[] = {16, 4};
  const MPI_Count large_lengths[] = {2, 1};
  const MPI_Count large_places[] = {5, -1};
  const MPI_Count large_bytes[] = {16, 4};
  const MPI_Datatype members[] = {MPI_DOUBLE, MPI_CHAR};
  const int sizes[] = {4, 6};
  const int starts[] = {1, 2};
  const MPI_Count large_sizes[] = {4, 6};
  const MPI_Count large_starts[] = {1, 2};
  const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int block_sizes[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const int grid[] = {2, 2};

  struct Row {
    MPI_Datatype narrow;
    MPI_Datatype large;
    Numbers measures;
    Contents contents;
    Ints large_integers;
    Numbers large_counts;
  };
  const MPI_Datatype old = MPI_INT;
  const Row rows[] = {
      {ask(MPI_Type_contiguous, 3, old),
       ask(MPI_Type_contiguous_c, 3, old),
       {12, 0, 12, 0, 12},
       {MPI_COMBINER_CONTIGUOUS, {3}, {}, {}, {old}},
       {},
       {3}},
      {ask(MPI_Type_vector, 3, 2, -4, old),
       ask(MPI_Type_vector_c, 3, 2, -4, old),
       {24, -32, 40, -32, 40},
       {MPI_COMBINER_VECTOR, {3, 2, -4}, {}, {}, {old}},
       {},
       {3, 2, -4}},
      {ask(MPI_Type_create_hvector, 3, 2, 20, old),
       ask(MPI_Type_create_hvector_c, 3, 2, 20, old),
       {24, 0, 48, 0, 48},
       {MPI_COMBINER_HVECTOR, {3, 2}, {20}, {}, {old}},
       {},
       {3, 2, 20}},
      {ask(MPI_Type_indexed, 2, lengths, places, old),
       ask(MPI_Type_indexed_c, 2, large_lengths, large_places, old),
       {12, -4, 32, -4, 32},
       {MPI_COMBINER_INDEXED, {2, 2, 1, 5, -1}, {}, {}, {old}},
       {},
       {2, 2, 1, 5, -1}},
      {ask(MPI_Type_create_hindexed, 2, lengths, bytes, old),
       ask(MPI_Type_create_hindexed_c, 2, large_lengths, large_bytes, old),
       {12, 4, 20, 4, 20},
       {MPI_COMBINER_HINDEXED, {2, 2, 1}, {16, 4}, {}, {old}},
       {},
       {2, 2, 1, 16, 4}},
      {ask(MPI_Type_create_indexed_block, 2, 3, places, old),
       ask(MPI_Type_create_indexed_block_c, 2, 3, large_places, old),
       {24, -4, 36, -4, 36},
       {MPI_COMBINER_INDEXED_BLOCK, {2, 3, 5, -1}, {}, {}, {old}},
       {},
       {2, 3, 5, -1}},
      {ask(MPI_Type_create_hindexed_block, 2, 3, bytes, old),
       ask(MPI_Type_create_hindexed_block_c, 2, 3, large_bytes, old),
       {24, 4, 24, 4, 24},
       {MPI_COMBINER_HINDEXED_BLOCK, {2, 3}, {16, 4}, {}, {old}},
       {},
       {2, 3, 16, 4}},
      {ask(MPI_Type_create_struct, 2, lengths, bytes, members),
       ask(MPI_Type_create_struct_c, 2, large_lengths, large_bytes, members),
       {17, 4, 32, 4, 28},
       {MPI_COMBINER_STRUCT, {2, 2, 1}, {16, 4}, {}, {MPI_DOUBLE, MPI_CHAR}},
       {},
       {2, 2, 1, 16, 4}},
      {ask(MPI_Type_create_resized, old, -8, 20),
       ask(MPI_Type_create_resized_c, old, -8, 20),
       {4, -8, 20, 0, 4},
       {MPI_COMBINER_RESIZED, {}, {-8, 20}, {}, {old}},
       {},
       {-8, 20}},
      {ask(MPI_Type_create_subarray, 2, sizes, lengths, starts, MPI_ORDER_C, old),
       ask(MPI_Type_create_subarray_c, 2, large_sizes, large_lengths, large_starts, MPI_ORDER_C, old),
       {8, 0, 96, 32, 28},
       {MPI_COMBINER_SUBARRAY, {2, 4, 6, 2, 1, 1, 2, MPI_ORDER_C}, {}, {}, {old}},
       {2, MPI_ORDER_C},
       {4, 6, 2, 1, 1, 2}},
      {ask(MPI_Type_create_darray, 4, 3, 2, sizes, kinds, block_sizes, grid, MPI_ORDER_FORTRAN, old),
       ask(MPI_Type_create_darray_c, 4, 3, 2, large_sizes, kinds, block_sizes, grid, MPI_ORDER_FORTRAN, old),
       {16, 0, 96, 40, 24},
       {MPI_COMBINER_DARRAY,
        {4, 3, 2, 4, 6, kinds[0], kinds[1], block_sizes[0], 2, 2, 2, MPI_ORDER_FORTRAN},
        {},
        {},
        {old}},
       {4, 3, 2, kinds[0], kinds[1], block_sizes[0], 2, 2, 2, MPI_ORDER_FORTRAN},
       {4, 6}}};
  for (const Row& row : rows) {
    SCOPED_TRACE(text("row ", &row - rows));
    const Type narrow(row.narrow);
    const Type large(row.large);
    EXPECT_EQ(measures(narrow), row.measures);
    EXPECT_EQ(measures(large), row.measures);
    EXPECT_EQ(contents_of(narrow), row.contents);
    EXPECT_EQ(
        contents_of(large),
        (Contents{row.contents.combiner, row.large_integers, {}, row.large_counts, row.contents.types}));
  }
}

TEST(Datatype, ContentsOutliveTheTypeTheyName) {
  const Type outer(ask(MPI_Type_dup, Type(ask(MPI_Type_vector, 2, 1, 3, MPI_SHORT))));
  int counts[3];
  EXPECT_EQ(ask(MPI_Type_get_envelope, outer, &counts[0], &counts[1], &counts[2]), MPI_COMBINER_DUP);
  const Type inner(ask(MPI_Type_get_contents, outer, 0, 0, 1, nullptr, nullptr));
  EXPECT_EQ(contents_of(inner), (Contents{MPI_COMBINER_VECTOR, {2, 1, 3}, {}, {}, {MPI_SHORT}}));
}

TEST(Datatype, SizesBeyondInt) {
  constexpr MPI_Count count = 3'000'000'000;
  EXPECT_EQ(measures(Type(ask(MPI_Type_contiguous_c, count, MPI_SHORT))),
            (Numbers{2 * count, 0, 2 * count, 0, 2 * count}));
  EXPECT_EQ(measures(Type(ask(MPI_Type_vector, 1'000'000'000, 3, 3, MPI_SHORT)))[2], 2 * count);
  EXPECT_GE(ask(MPI_Pack_size_c, count, MPI_INT, MPI_COMM_WORLD), 4 * count);
}

TEST(Datatype, Names) {
  const Type type(ask(MPI_Type_contiguous, 2, MPI_INT));
  EXPECT_EQ(name_of(type), "");
  MPI_Type_set_name(type, "two ints");
  EXPECT_EQ(name_of(type), "two ints");
}

TEST(Datatype, FortranKinds) {
  EXPECT_EQ(ask(MPI_Type_size, ask(MPI_Type_match_size, MPI_TYPECLASS_INTEGER, 2)), 2);
  EXPECT_EQ(ask(MPI_Type_size, ask(MPI_Type_match_size, MPI_TYPECLASS_COMPLEX, 16)), 16);
  const MPI_Datatype real = ask(MPI_Type_create_f90_real, 10, MPI_UNDEFINED);
  EXPECT_EQ(contents_of(real), (Contents{MPI_COMBINER_F90_REAL, {10, MPI_UNDEFINED}}));
  EXPECT_EQ(ask(MPI_Type_size, real), 8);
  EXPECT_EQ(ask(MPI_Type_size, ask(MPI_Type_create_f90_complex, 6, 30)), 8);
  const MPI_Datatype integer = ask(MPI_Type_create_f90_integer, 9);
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, integer, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(sum, world_size());
}

TEST(Datatype, AbsoluteAddresses) {
  double real = world_rank();
  int integers[3] = {0, 0, world_rank()};
  const MPI_Aint base = ask(MPI_Get_address, integers);
  const MPI_Aint places[] = {MPI_Aint_add(base, 2 * sizeof(int)), ask(MPI_Get_address, &real)};
  EXPECT_EQ(MPI_Aint_diff(ask(MPI_Get_address, &integers[1]), base), sizeof(int));
  const int lengths[] = {1, 1};
  const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE};
  const Type type = committed(ask(MPI_Type_create_struct, 2, lengths, places, members));
  MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  EXPECT_EQ(std::pair(real, integers[2]), std::pair(double(previous_rank()), previous_rank()));
  MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD);
  EXPECT_EQ(std::pair(real, integers[2]), std::pair(world_size() - 1.0, world_size() - 1));
}

TEST(Datatype, APartialElementCountsItsBasicElements) {
  const Type triple = committed(ask(MPI_Type_vector, 3, 1, 2, MPI_INT));
  const Type empty = committed(ask(MPI_Type_contiguous, 0, MPI_INT));
  for (const int sent : {0, 2, 3, 7}) {
    const Ints outgoing = first_integers(7);
    Ints incoming(15);
    const MPI_Status status = ask(MPI_Sendrecv, outgoing.data(), sent, MPI_INT, 0, 0, incoming.data(), 3,
                                  triple, 0, 0, MPI_COMM_SELF);
    EXPECT_EQ(ask(MPI_Get_count, &status, triple), sent % 3 == 0 ? sent / 3 : MPI_UNDEFINED);
    EXPECT_EQ(ask(MPI_Get_elements, &status, triple), sent);
    EXPECT_EQ(ask(MPI_Get_count, &status, empty), sent == 0 ? 0 : MPI_UNDEFINED);
  }
}

template <class Count>
void check_packing(auto pack_size, auto pack, auto unpack) {
  const Type spaced = committed(ask(MPI_Type_vector, 3, 1, 2, MPI_INT));
  const Ints integers = {1, 0, 2, 0, 3};
  const double real = 0.25;
  Bytes packed(ask(pack_size, 1, spaced, MPI_COMM_WORLD) + ask(pack_size, 1, MPI_DOUBLE, MPI_COMM_WORLD));
  Count position = 0;
  pack(integers.data(), 1, spaced, packed.data(), packed.size(), &position, MPI_COMM_WORLD);
  pack(&real, 1, MPI_DOUBLE, packed.data(), packed.size(), &position, MPI_COMM_WORLD);
  const Count end = std::exchange(position, 0);
  MPI_Sendrecv_replace(packed.data(), end, MPI_PACKED, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  Ints dense(3);
  double unpacked = 0;
  unpack(packed.data(), end, &position, dense.data(), 3, MPI_INT, MPI_COMM_WORLD);
  unpack(packed.data(), end, &position, &unpacked, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  EXPECT_EQ(dense, (Ints{1, 2, 3}));
  EXPECT_EQ(unpacked, real);
  EXPECT_EQ(position, end);
}

TEST(Packing, Native) {
  check_packing<int>(MPI_Pack_size, MPI_Pack, MPI_Unpack);
  check_packing<MPI_Count>(MPI_Pack_size_c, MPI_Pack_c, MPI_Unpack_c);
}

template <class Count>
void check_external32(auto pack_size, auto pack, auto unpack) {
  struct Record {
    short small;
    long wide;
    std::complex<float> complex;
  };
  const int lengths[] = {1, 1, 1};
  const MPI_Aint places[] = {offsetof(Record, small), offsetof(Record, wide), offsetof(Record, complex)};
  const MPI_Datatype members[] = {MPI_SHORT, MPI_LONG, MPI_C_FLOAT_COMPLEX};
  const Type type = committed(ask(MPI_Type_create_struct, 3, lengths, places, members));
  const Record record{0x0102, -2, {1.0F, -2.0F}};
  // Big-endian, and a long has four bytes.
  const Bytes expected = {1, 2, 0xff, 0xff, 0xff, 0xfe, 0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0};

  Bytes packed(ask(pack_size, "external32", 1, type));
  Count position = 0;
  pack("external32", &record, 1, type, packed.data(), packed.size(), &position);
  EXPECT_EQ(packed, expected);
  EXPECT_EQ(std::exchange(position, 0), expected.size());
  Record copy{};
  unpack("external32", expected.data(), expected.size(), &position, &copy, 1, type);
  EXPECT_EQ(std::tie(copy.small, copy.wide, copy.complex),
            std::tie(record.small, record.wide, record.complex));
}

TEST(Packing, External32) {
  check_external32<MPI_Aint>(MPI_Pack_external_size, MPI_Pack_external, MPI_Unpack_external);
  check_external32<MPI_Count>(MPI_Pack_external_size_c, MPI_Pack_external_c, MPI_Unpack_external_c);
}

}  // namespace
}  // namespace skua::test
