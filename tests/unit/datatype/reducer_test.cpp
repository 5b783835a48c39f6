#include "mpi/datatype/reducer.hpp"

#include <cmath>

#include "mpi/datatype/host_primitives.hpp"
#include "tests/unit/datatype/type_map.hpp"

namespace skua {
namespace {

using Bytes = std::vector<std::byte>;

template <class T>
T reduce(Operator op, PredefinedType type, T left, T right) {
  reduce_local(Buffer::of(&left, 1, named(type)), Buffer::of(&right, 1, named(type)), Op::predefined(op));
  return right;
}

TEST(Kernels, GiveTheSameBitsAtAnyLengthAlignmentAndWidth) {
  RandomTypes random(1);
  const KernelTable portable = kernels_for(InstructionSet::portable);
  for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set) {
    const KernelTable table = kernels_for(static_cast<InstructionSet>(set));
    for (std::size_t entry = 0; entry < operator_count * primitive_count; ++entry) {
      const std::size_t op = entry / primitive_count;
      const std::size_t primitive = entry % primitive_count;
      if (table[op][primitive] == nullptr) continue;
      const std::size_t size = size_of(static_cast<Primitive>(primitive));
      for (int round = 0; round < 8; ++round) {
        const std::size_t skew = random.between(0, 7);
        Bytes left(skew + size * random.between(0, 200));
        Bytes right(left.size());
        // Many bytes are 0 or 255, which makes zeros and NaNs.
        for (Bytes* operand : {&left, &right}) {
          for (std::byte& byte : *operand)
            byte = static_cast<std::byte>(std::clamp<Count>(random.between(-200, 455), 0, 255));
        }
        Bytes expected = right;
        for (std::size_t i = skew; i < left.size(); i += size)
          portable[op][primitive](&left[i], &right[i], &expected[i], size);
        table[op][primitive](left.data() + skew, right.data() + skew, right.data() + skew,
                             left.size() - skew);
        ASSERT_TRUE(right == expected) << "set " << set << " operator " << op << " primitive " << primitive;
      }
    }
  }
}

template <class T>
void expect_as_in_c(PredefinedType type) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 200; ++round) {
    const T a = round % 5 == 0 ? 0 : static_cast<T>(random());
    const T b = round % 7 == 0 ? 0 : static_cast<T>(random());
    const Int128 wide = a;  // NOLINT(bugprone-signed-char-misuse): it is a number
    const Int128 expected[] = {
        wide + b, std::min(a, b), std::max(a, b), static_cast<T>(static_cast<std::uint64_t>(wide) * b),
        a & b,    a | b,          a ^ b,          a && b,
        a || b,   !a != !b};
    for (int i = 0; i < 10; ++i)
      ASSERT_TRUE(reduce(static_cast<Operator>(i + 1), type, a, b) == static_cast<T>(expected[i])) << i;
  }
}

TEST(Reducer, IntegersWrapAsInC) {
  expect_as_in_c<std::int8_t>(mpi_signed_char);
  expect_as_in_c<std::uint8_t>(mpi_unsigned_char);
  expect_as_in_c<short>(mpi_short);
  expect_as_in_c<std::uint16_t>(mpi_unsigned_short);
  expect_as_in_c<int>(mpi_int);
  expect_as_in_c<unsigned>(mpi_unsigned);
  expect_as_in_c<long>(mpi_long);
  expect_as_in_c<std::uint64_t>(mpi_unsigned_long);
}

TEST(Reducer, RealsDoNotDependOnTheOrder) {
  for (const auto& [a, b] : {std::pair{0.0, -0.0}, {-0.0, 0.0}}) {
    EXPECT_TRUE(std::signbit(reduce(Operator::min, mpi_double, a, b)));
    EXPECT_FALSE(std::signbit(reduce(Operator::max, mpi_double, a, b)));
  }
  EXPECT_TRUE(std::isnan(reduce(Operator::max, mpi_float, NAN, 1.0F)));
  EXPECT_TRUE(std::isnan(reduce(Operator::max, mpi_float, 1.0F, NAN)));
  EXPECT_EQ(reduce(Operator::prod, mpi_long_double, 1.5L, 3.0L), 4.5L);
  const auto product = reduce(Operator::prod, mpi_complex, arithmetic::Complex<float>{1, 2}, {3, 4});
  EXPECT_EQ(product.real, -5);
  EXPECT_EQ(product.imaginary, 10);
}

TEST(Reducer, HalvesRoundToEven) {
  using arithmetic::Float16;
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float low = Float16{bits}.widen();
    const float high = Float16{static_cast<std::uint16_t>(bits + 1)}.widen();
    ASSERT_EQ(Float16::narrow(-low).bits, bits | 0x8000);
    ASSERT_EQ(Float16::narrow((low + high) / 2).bits, bits + bits % 2);
  }
  EXPECT_EQ(reduce<std::uint16_t>(Operator::sum, mpi_real2, 0x7bff, 0x7bff), 0x7c00);
  EXPECT_EQ(reduce<std::uint16_t>(Operator::sum, mpix_bfloat16, 0x3f80, 0x3f80), 0x4000);
}

TEST(Reducer, TheLowerIndexBreaksATie) {
  struct Pair {
    double value;
    int index;
  };
  EXPECT_EQ(reduce(Operator::maxloc, mpi_double_int, Pair{2, 7}, {1, 3}).index, 7);
  EXPECT_EQ(reduce(Operator::minloc, mpi_double_int, Pair{2, 3}, {2, 7}).index, 3);
}

TEST(Reducer, RefusesWhatMpiDoesNotDefine) {
  EXPECT_FAILS(op, Reducer(Op::predefined(Operator::land), named(mpi_float)));
  EXPECT_FAILS(op, Reducer(Op::predefined(Operator::max), named(mpi_packed)));
  EXPECT_FAILS(op, Reducer(Op::predefined(Operator::sum), named(mpi_2int)));
}

TEST(Reducer, TheProgramsFunctionSeesItsLayoutAndOrder) {
  const auto type = make_hindexed_block(1, std::vector<Count>{8, -4}, named(mpi_int));
  const auto subtract = make_ref<Op>(
      [](void* in, void* inout, Count count, const Datatype&) {
        for (Count i = 0; i < count; ++i) {
          for (const Count at : {4 * i + 2, 4 * i - 1})
            static_cast<int*>(inout)[at] = static_cast<int*>(in)[at] - static_cast<int*>(inout)[at];
        }
      },
      false);
  std::vector<int> left(10000, 7);
  const std::vector<int> right(left.size(), 2);
  auto* const out = reinterpret_cast<std::byte*>(left.data());
  Reducer(*subtract, *type)
      .combine(out, reinterpret_cast<const std::byte*>(right.data()), out, 4 * left.size());
  EXPECT_EQ(left, std::vector<int>(left.size(), 5));
}

}  // namespace
}  // namespace skua
