// The arithmetic of reductions: every predefined operation, and floating sums that never vary.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <span>

#include "tests/conformance/harness/forms.hpp"

namespace skua::test {
namespace {

// Lengths around those of vector registers, and one long enough to be cut into slices.
constexpr int lengths[] = {1, 7, 65, 1031};

template <class T>
using Combine = T (*)(T, T);

template <class T>
struct Operation {
  const char* name;
  MPI_Op op;
  Combine<T> combine;
};

// Compares allreduce and reduce_local with `combine`, on values that `make` derives from random words.
template <class T>
void check_operations(MPI_Datatype type, T (*make)(std::uint32_t),
                      const std::vector<Operation<T>>& operations) {
  char type_name[MPI_MAX_OBJECT_NAME];
  ask(MPI_Type_get_name, type, type_name);
  for (const int length : lengths) {
    std::vector<std::vector<T>> inputs(std::max(world_size(), 2));
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
      for (const std::uint32_t word : random_words(length, rank + length)) inputs[rank].push_back(make(word));
    }
    for (const auto& [name, op, combine] : operations) {
      const auto fold = [&, combine = combine](int ranks) {
        std::vector<T> result = inputs[0];
        for (int rank = 1; rank < ranks; ++rank) {
          std::transform(result.begin(), result.end(), inputs[rank].begin(), result.begin(), combine);
        }
        return result;
      };
      const Memory own(inputs[world_rank()]);
      Memory result(own.size());
      MPI_Allreduce(own.data(), result.data(), length, type, op, MPI_COMM_WORLD);
      EXPECT_TRUE(result.read<T>() == fold(world_size())) << name << " of " << length << " " << type_name;

      const Memory left(inputs[0]);
      result.write(inputs[1]);
      length == 7 ? MPI_Reduce_local_c(left.data(), result.data(), length, type, op)
                  : MPI_Reduce_local(left.data(), result.data(), length, type, op);
      EXPECT_TRUE(result.read<T>() == fold(2)) << "local " << name << " of " << length << " " << type_name;
    }
  }
}

template <class T>
std::vector<Operation<T>> ordering_operations() {
  return {{"max", MPI_MAX, [](T a, T b) { return std::max(a, b); }},
          {"min", MPI_MIN, [](T a, T b) { return std::min(a, b); }}};
}

template <class T>
std::vector<Operation<T>> arithmetic_operations() {
  // Integers wrap around.
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  return {{"sum", MPI_SUM, [](T a, T b) { return T(Wide(a) + Wide(b)); }},
          {"prod", MPI_PROD, [](T a, T b) { return T(Wide(a) * Wide(b)); }}};
}

template <class T>
std::vector<Operation<T>> logical_operations() {
  return {{"land", MPI_LAND, [](T a, T b) { return T(a && b); }},
          {"lor", MPI_LOR, [](T a, T b) { return T(a || b); }},
          {"lxor", MPI_LXOR, [](T a, T b) { return T(!a != !b); }}};
}

template <class T>
std::vector<Operation<T>> bitwise_operations() {
  return {{"band", MPI_BAND, [](T a, T b) { return T(a & b); }},
          {"bor", MPI_BOR, [](T a, T b) { return T(a | b); }},
          {"bxor", MPI_BXOR, [](T a, T b) { return T(a ^ b); }}};
}

template <class T>
T any_integer(std::uint32_t word) {
  return word % 4 == 0 ? 0 : static_cast<T>(word * 0x9e3779b97f4a7c15 >> 7 | std::uint64_t{word} << 40);
}

// Sums and products of these are exact in any order.
template <class T>
T small_number(std::uint32_t word) {
  return static_cast<T>(static_cast<int>(word % 5) - 2);
}

template <class T>
void check_integers(const std::vector<MPI_Datatype>& types, bool logical = true) {
  for (const MPI_Datatype type : types) {
    for (const auto operations : {ordering_operations<T>, arithmetic_operations<T>, bitwise_operations<T>}) {
      check_operations(type, any_integer<T>, operations());
    }
    if (logical) check_operations(type, any_integer<T>, logical_operations<T>());
  }
}

template <class T>
void check_floating(const std::vector<MPI_Datatype>& reals, const std::vector<MPI_Datatype>& complexes) {
  for (const MPI_Datatype type : reals) {
    check_operations(type, small_number<T>, ordering_operations<T>());
    check_operations(type, small_number<T>, arithmetic_operations<T>());
  }
  const auto make = [](std::uint32_t word) {
    return std::complex(small_number<T>(word), small_number<T>(word / 5));
  };
  for (const MPI_Datatype type : complexes)
    check_operations(type, +make, arithmetic_operations<std::complex<T>>());
}

template <class Value, class Index = int>
struct Located {
  Value value;
  Index index;

  bool operator==(const Located&) const = default;
};

template <class Value, class Index = int>
void check_located(MPI_Datatype type) {
  using T = Located<Value, Index>;
  const auto make = [](std::uint32_t word) { return T{small_number<Value>(word), Index(word / 5 % 100)}; };
  check_operations<T>(
      type, +make,
      {{"maxloc", MPI_MAXLOC,
        [](T a, T b) { return std::pair(-a.value, a.index) < std::pair(-b.value, b.index) ? a : b; }},
       {"minloc", MPI_MINLOC,
        [](T a, T b) { return std::pair(a.value, a.index) < std::pair(b.value, b.index) ? a : b; }}});
}

TEST(Predefined, SignedIntegers) {
  check_integers<std::int8_t>({MPI_INT8_T, MPI_SIGNED_CHAR});
  check_integers<std::int16_t>({MPI_INT16_T, MPI_SHORT});
  check_integers<std::int32_t>({MPI_INT32_T, MPI_INT});
  check_integers<std::int64_t>({MPI_INT64_T, MPI_LONG, MPI_LONG_LONG});
  check_integers<std::int32_t>({MPI_INTEGER}, false);
  check_integers<std::int64_t>({MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER8}, false);
}

TEST(Predefined, UnsignedIntegers) {
  check_integers<std::uint8_t>({MPI_UINT8_T, MPI_UNSIGNED_CHAR});
  check_integers<std::uint16_t>({MPI_UINT16_T, MPI_UNSIGNED_SHORT});
  check_integers<std::uint32_t>({MPI_UINT32_T, MPI_UNSIGNED});
  check_integers<std::uint64_t>({MPI_UINT64_T, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG});
}

TEST(Predefined, FloatingAndComplex) {
  check_floating<float>({MPI_FLOAT, MPI_REAL}, {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX});
  check_floating<double>({MPI_DOUBLE, MPI_DOUBLE_PRECISION}, {MPI_C_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX});
  check_floating<long double>({MPI_LONG_DOUBLE}, {MPI_C_LONG_DOUBLE_COMPLEX});
}

// In both formats 2 is 0x4000, and adding `step` to the bits of a power of two doubles it.
void check_half_precision(MPI_Datatype type, std::uint16_t step) {
  for (const int length : {3, 200'001}) {
    const Memory values(std::vector<std::uint16_t>(length, 0x4000));
    MPI_Allreduce(MPI_IN_PLACE, values.data(), length, type, MPI_PROD, MPI_COMM_WORLD);
    EXPECT_TRUE(values.holds(std::vector<std::uint16_t>(length, 0x4000 + (world_size() - 1) * step)));
  }
}

TEST(Predefined, HalfPrecisionExtensions) {
  check_half_precision(MPIX_C_FLOAT16, 1 << 10);
  check_half_precision(MPIX_BFLOAT16, 1 << 7);
}

TEST(Predefined, BooleansAndBytes) {
  const auto truth = [](std::uint32_t word) { return std::uint8_t{word % 4 != 0}; };
  for (const MPI_Datatype type : {MPI_C_BOOL, MPI_CXX_BOOL}) {
    check_operations(type, +truth, logical_operations<std::uint8_t>());
  }
  check_operations(MPI_BYTE, any_integer<std::uint8_t>, bitwise_operations<std::uint8_t>());
}

TEST(Predefined, LocationsPreferTheLowerIndex) {
  check_located<short>(MPI_SHORT_INT);
  check_located<int>(MPI_2INT);
  check_located<long>(MPI_LONG_INT);
  check_located<float>(MPI_FLOAT_INT);
  check_located<double>(MPI_DOUBLE_INT);
  check_located<long double>(MPI_LONG_DOUBLE_INT);
  check_located<double, double>(MPI_2DOUBLE_PRECISION);
}

template <class T>
void check_wraparound(MPI_Datatype type) {
  const T large = T(~T{0}) - 5;
  for (const int length : {1, 15, 16, 33, 64, 129, 5000, 100'003}) {
    for (const int offset : {0, 1, 3}) {
      std::vector<T> expected(offset + length, T(large * world_size()));
      std::fill_n(expected.begin(), offset, large);
      const Memory values(std::vector<T>(offset + length, large));
      MPI_Allreduce(MPI_IN_PLACE, values.data() + offset * sizeof(T), length, type, MPI_SUM, MPI_COMM_WORLD);
      EXPECT_TRUE(values.holds(expected)) << length << " at " << offset;
    }
  }
}

TEST(Predefined, SmallUnsignedSumsWrapAtAnyLengthAndAlignment) {
  check_wraparound<std::uint8_t>(MPI_UNSIGNED_CHAR);
  check_wraparound<std::uint16_t>(MPI_UNSIGNED_SHORT);
}

// Values of very different magnitudes, whose sum depends on its order. They repeat with this period.
constexpr int period = 61;

template <class T>
std::vector<T> repeated(const std::vector<T>& values, int start, int length) {
  std::vector<T> result;
  while (std::ssize(result) < start + length) result.insert(result.end(), values.begin(), values.end());
  return {result.begin() + start, result.begin() + start + length};
}

template <class T>
void check_reproducible_sums(MPI_Datatype type) {
  std::vector<T> terms;
  for (const std::uint32_t word : random_words(period, world_rank())) {
    terms.push_back(std::ldexp(static_cast<T>(static_cast<std::int32_t>(word)) / 3, word % 13));
  }
  // The reference is rank 0's result for each term alone.
  std::vector<T> sums(period);
  for (int i = 0; i < period; ++i) MPI_Allreduce(&terms[i], &sums[i], 1, type, MPI_SUM, MPI_COMM_WORLD);
  MPI_Bcast(sums.data(), period, type, 0, MPI_COMM_WORLD);
  std::vector<T> prefixes(period);
  for (int i = 0; i < period; ++i) MPI_Scan(&terms[i], &prefixes[i], 1, type, MPI_SUM, MPI_COMM_WORLD);

  int shift = 0;
  for (const int block : {1, 3, 200, 5000, 300'000 / world_size()}) {
    for (const Form form : std::span(all_forms).first(3)) {
      SCOPED_TRACE(text(describe(form), ", ", block, " for each rank"));
      const int length = block * world_size();
      const std::vector<T> expected = repeated(sums, ++shift, length);
      Memory source(repeated(terms, shift, length));
      Memory result(source.size());
      run_form(form, FORMS(Allreduce, Iallreduce), {&source}, source.data(), result.data(), length, type,
               MPI_SUM, MPI_COMM_WORLD);
      EXPECT_TRUE(result.holds(expected)) << "allreduce";

      const int root = shift % world_size();
      result.write(Bytes());
      run_form(form, FORMS(Reduce, Ireduce), {&source}, source.data(), result.data(), length, type, MPI_SUM,
               root, MPI_COMM_WORLD);
      EXPECT_TRUE(result.holds(world_rank() == root ? expected : std::vector<T>())) << "reduce to " << root;

      result.write(Bytes());
      run_form(form, FORMS(Reduce_scatter_block, Ireduce_scatter_block), {&source}, source.data(),
               result.data(), block, type, MPI_SUM, MPI_COMM_WORLD);
      EXPECT_TRUE(result.holds(repeated(sums, shift + block * world_rank(), block)))
          << "reduce_scatter_block";

      run_form(form, FORMS(Scan, Iscan), {&source}, source.data(), result.data(), length, type, MPI_SUM,
               MPI_COMM_WORLD);
      EXPECT_TRUE(result.holds(repeated(prefixes, shift, length))) << "scan";

      run_form(form, FORMS(Allreduce, Iallreduce), {&source}, MPI_IN_PLACE, source.data(), length, type,
               MPI_SUM, MPI_COMM_WORLD);
      EXPECT_TRUE(source.holds(expected)) << "allreduce in place";
    }
  }
}

TEST(FloatingSums, AreBitIdenticalAcrossRanksLengthsPositionsAndForms) {
  check_reproducible_sums<float>(MPI_FLOAT);
  check_reproducible_sums<double>(MPI_DOUBLE);
}

void subtract(void* in, void* inout, int* count, MPI_Datatype* type) {
  EXPECT_EQ(*type, MPI_INT);
  auto* right = static_cast<int*>(inout);
  std::transform(right, right + *count, static_cast<int*>(in), right, [](int b, int a) { return a - b; });
}

TEST(UserOperation, GetsItsOperandsInOrder) {
  const Op op(ask(MPI_Op_create, &subtract, 0));
  const Memory left(Ints{10, 20});
  const Memory right(Ints{1, 2});
  MPI_Reduce_local(left.data(), right.data(), 2, MPI_INT, op);
  EXPECT_EQ(right.read<int>(), (Ints{9, 18}));
  EXPECT_FALSE(ask(MPI_Op_commutative, op));
  EXPECT_TRUE(ask(MPI_Op_commutative, Op(ask(MPI_Op_create, &subtract, 1))));
  EXPECT_TRUE(ask(MPI_Op_commutative, MPI_SUM));
}

}  // namespace
}  // namespace skua::test
