#include <thread>

#include "mpi/datatype/explicit_packing.hpp"
#include "mpi/datatype/runs.hpp"
#include "tests/unit/datatype/type_map.hpp"

namespace skua {
namespace {

using List = std::vector<Count>;

TEST(Predefined, EveryTypeHasItsHandle) {
  for (HandleIndex index = 1; index < predefined_type_count; ++index) {
    ASSERT_EQ(Datatype::find(index), &named(static_cast<PredefinedType>(index)));
    EXPECT_TRUE(Datatype::find(index)->name().starts_with("MPI"));
  }
  EXPECT_EQ(named(mpi_double_int).size(), 12);
  EXPECT_EQ(named(mpi_double_int).extent(), 16);
  EXPECT_EQ(named(mpi_short_int).true_extent(), 8);
  EXPECT_EQ(named(mpi_2int).basic_elements_in(12), 3);
  EXPECT_EQ(value_index_type(named(mpi_double), named(mpi_int)), &named(mpi_double_int));
  EXPECT_EQ(&type_matching_size(TypeClass::real, 8), &named(mpi_real8));
  EXPECT_EQ(&f90_real_type(7, {}), &f90_real_type(7, {}));
  EXPECT_EQ(f90_complex_type(7, {}).size(), 16);
  EXPECT_EQ(f90_integer_type(5).size(), 4);
}

TEST(Constructors, MarkersStick) {
  const Datatype* types[] = {&named(mpi_lb), &named(mpi_int), &named(mpi_ub)};
  const auto two = make_contiguous(2, *make_struct(List{1, 1, 1}, List{-3, 0, 6}, types));
  EXPECT_EQ(two->lower_bound(), -3);
  EXPECT_EQ(two->upper_bound(), 15);
  EXPECT_EQ(two->uniform_type(), &named(mpi_int));
}

TEST(Constructors, ContentsFollowTheCountForm) {
  const auto small = make_hvector(2, 3, 40, named(mpi_int), CountForm::integer);
  EXPECT_EQ(small->contents().integers.size(), 2);
  EXPECT_TRUE(std::ranges::equal(small->contents().addresses, List{40}));
  const auto large = make_subarray(List{9}, List{4}, List{2}, ArrayOrder::fortran, *small);
  EXPECT_TRUE(std::ranges::equal(large->contents().large_counts, List{9, 4, 2}));
  EXPECT_EQ(static_cast<ArrayOrder>(large->contents().integers[1]), ArrayOrder::fortran);
  EXPECT_EQ(large->contents().types[0].get(), small.get());
}

TEST(Constructors, HugeRegularTypesStayOneStride) {
  constexpr Count rows = Count{1} << 40;
  const auto type = make_vector(rows, 1, 2, named(mpi_double));
  EXPECT_EQ(type->basic_elements_in(type->size()), rows);
  EXPECT_EQ(as_strided(*type, 1).value().rows, rows);
  List runs;
  for_each_run(*type, type->size() - 9, 12,
               [&](Displacement offset, std::size_t) { runs.push_back(offset); });
  EXPECT_EQ(runs, (List{16 * rows - 25, 16 * rows - 16}));
}

TEST(Constructors, TakeNumbersOfEitherWidth) {
  const Datatype& old = named(mpi_short);
  const auto narrow = make_indexed(std::array{2, 0, 1}, std::array{-3, 9, 4}, old, CountForm::integer);
  const auto mixed = make_hindexed(std::array{2, 0, 1}, List{-6, 18, 8}, old, CountForm::large);
  EXPECT_TRUE(std::ranges::equal(narrow->contents().integers, List{3, 2, 0, 1, -3, 9, 4}));
  EXPECT_TRUE(std::ranges::equal(mixed->contents().large_counts, List{3, 2, 0, 1, -6, 18, 8}));
  for (const Datatype* type : {narrow.get(), mixed.get()}) {
    List runs;
    for_each_run(*type, 0, type->size(), [&](Displacement offset, std::size_t length) {
      runs.insert(runs.end(), {offset, static_cast<Count>(length)});
    });
    EXPECT_EQ(runs, (List{-6, 4, 8, 2}));
  }
}

TEST(Constructors, ThreadsThatFirstUseATypeAtOnceShareOneTiling) {
  threads_enabled = true;
  for (int trial = 0; trial < 50; ++trial) {
    const auto type = make_vector(3, 1, 2, named(mpi_int));
    const Layout* theirs = nullptr;
    std::thread other([&] { theirs = &type->tiling(); });
    const Layout* const ours = &type->tiling();
    other.join();
    EXPECT_EQ(ours, theirs);
    EXPECT_EQ(ours->stride, type->extent());
  }
  threads_enabled = false;
}

TEST(Constructors, RefuseBadArguments) {
  const Datatype& old = named(mpi_int);
  EXPECT_FAILS(count, make_contiguous(-1, old));
  EXPECT_FAILS(arg, make_vector(1, -1, 1, old));
  EXPECT_FAILS(arg, make_indexed(List{-1}, List{0}, old));
  EXPECT_FAILS(arg, make_subarray(List{4}, List{3}, List{2}, ArrayOrder::c, old));
  EXPECT_FAILS(value_too_large, make_contiguous(Count{1} << 62, old));
  EXPECT_FAILS(value_too_large, make_hvector(3, 1, Count{1} << 62, old));
  EXPECT_FAILS(value_too_large, make_indexed(List{1, 1}, List{0, Count{1} << 61}, old));
  EXPECT_FAILS(value_too_large, make_hindexed(List{1, 1}, List{INT64_MIN, INT64_MAX - 4}, old));
  EXPECT_FAILS(value_too_large, make_hindexed(List{1, 2}, List{0, INT64_MAX - 4}, old));
  EXPECT_FAILS(value_too_large, make_indexed_block(Count{1} << 60, List{0, 0}, old));
  EXPECT_FAILS(arg, f90_real_type(34, {}));
  EXPECT_FAILS(arg, type_matching_size(TypeClass::integer, 3));
  Ref<const Datatype> nested = old;
  for (int depth = 0; depth < Datatype::nesting_limit; ++depth) nested = make_dup(*nested);
  EXPECT_FAILS(type, make_dup(*nested));
}

TEST(ExplicitPacking, ChecksThePositionAndTheRoom) {
  const int values[] = {1, 2};
  char packed[10] = {};
  const Buffer buffer = Buffer::of(values, 2, named(mpi_int));
  EXPECT_FAILS(truncate, pack_at(buffer, packed, 10, 3));
  EXPECT_FAILS(arg, unpack_at(buffer, packed, 10, 11));
  EXPECT_EQ(pack_at(buffer, packed, 10, 2), 10);
  EXPECT_EQ(packed[6], 2);
}

TEST(ExplicitPacking, External32ChangesTheWidthOfLongAndLongDouble) {
  unsigned char external[16];
  long number = -2;
  const Buffer one_long = Buffer::of(&number, 1, named(mpi_long));
  EXPECT_EQ(pack_external32_at(one_long, external, 16, 0), 4);
  number = 1L << 31;
  EXPECT_FAILS(conversion, pack_external32_at(one_long, external, 16, 0));
  unpack_external32_at(one_long, external, 16, 0);
  EXPECT_EQ(number, -2);

  long double real = -1.5L;
  const Buffer one_real = Buffer::of(&real, 1, named(mpi_long_double));
  pack_external32_at(one_real, external, 16, 0);
  EXPECT_EQ((List{external[0], external[1], external[2], external[3]}), (List{0xbf, 0xff, 0x80, 0}));
  real = 0;
  unpack_external32_at(one_real, external, 16, 0);
  EXPECT_EQ(real, -1.5L);
}

}  // namespace
}  // namespace skua
