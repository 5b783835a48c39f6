#pragma once

// The scalar arithmetic of the predefined reductions, shared by CPU and GPU kernels so that both give the
// same bits. Compile its users without fused multiply-add (-ffp-contract=off, --fmad=false).

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define SKUA_HOST_DEVICE __host__ __device__
#else
#define SKUA_HOST_DEVICE
#endif

namespace skua {

// The value of a predefined operator is its handle index.
enum class Operator : std::uint8_t {
  none,  // MPI_OP_NULL, and the kind of the program's own operations
  sum,
  min,
  max,
  prod,
  band,
  bor,
  bxor,
  land,
  lor,
  lxor,
  minloc,
  maxloc,
  replace,  // gives the left operand
  no_op,    // gives the right operand
};
inline constexpr std::size_t operator_count = static_cast<std::size_t>(Operator::no_op) + 1;

// How the bits of a predefined datatype are read. Logical types are integers that hold 0 or 1.
enum class Primitive : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex_float16,
  complex_float32,
  complex_float64,
  int16_int32,
  int32_int32,
  int64_int32,
  float32_int32,
  float64_int32,
  float32_float32,
  float64_float64,
  // Only the CPU computes with those from here on.
  int128,
  long_double,
  float128,
  complex_long_double,
  complex_float128,
  long_double_int32,
};
inline constexpr std::size_t primitive_count = static_cast<std::size_t>(Primitive::long_double_int32) + 1;

constexpr bool is_host_only(Primitive primitive) { return primitive >= Primitive::int128; }

namespace arithmetic {

template <class To, class From>
SKUA_HOST_DEVICE To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A type that has a member type Wide is only stored. Arithmetic widens it and rounds the result once.
struct Float16 {
  using Wide = float;
  std::uint16_t bits;

  SKUA_HOST_DEVICE float widen() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    const auto subnormal =
        reinterpret<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    return reinterpret<float>((bits & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : normal));
  }
  SKUA_HOST_DEVICE static Float16 narrow(float value) {
    const auto wide = reinterpret<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    const std::uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    // Adding one half makes the hardware round to a multiple of the smallest subnormal.
    const std::uint32_t subnormal =
        reinterpret<std::uint32_t>(reinterpret<float>(magnitude) + 0.5F) - (126U << 23);
    const std::uint32_t beyond = magnitude > 0x7f800000U ? 0x7e00 : 0x7c00;
    const std::uint32_t finite = magnitude < 113U << 23 ? subnormal : normal;
    return {static_cast<std::uint16_t>((wide >> 16 & 0x8000) | (magnitude >= 143U << 23 ? beyond : finite))};
  }
};

struct BFloat16 {
  using Wide = float;
  std::uint16_t bits;

  SKUA_HOST_DEVICE float widen() const { return reinterpret<float>(std::uint32_t{bits} << 16); }
  SKUA_HOST_DEVICE static BFloat16 narrow(float value) {
    const auto wide = reinterpret<std::uint32_t>(value);
    return {static_cast<std::uint16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
  }
};

template <class T>
struct Complex {
  using Part = T;
  T real;
  T imaginary;
};

// An element of MINLOC and MAXLOC in its packed form, which has no padding.
#pragma pack(push, 1)
template <class T, class Index>
struct Located {
  using Value = T;
  T value;
  Index index;
};
#pragma pack(pop)

template <class T>
concept Stored = requires { typename T::Wide; };
template <class T>
concept ComplexNumber = requires { typename T::Part; };
template <class T>
concept LocatedValue = requires { typename T::Value; };
// Unlike std::integral, this holds for __int128.
template <class T>
concept Integer = !std::is_class_v<T> && requires(T value) { value % value; };

template <class T>
SKUA_HOST_DEVICE auto widen(T value) {
  if constexpr (Stored<T>)
    return value.widen();
  else
    return value;
}

template <class T>
SKUA_HOST_DEVICE bool is_number(T value) {
  return value == value;  // NOLINT(misc-redundant-expression)
}

// Which NaN an instruction gives depends on the order of its operands, which the compiler may choose anew
// for each loop. So every NaN becomes the same one.
template <class T, class Wide>
SKUA_HOST_DEVICE T narrow(Wide value) {
  const Wide result = is_number(value) ? value : static_cast<Wide>(reinterpret<float>(0x7fc00000U));
  if constexpr (Stored<T>)
    return T::narrow(result);
  else
    return result;
}

template <class T>
SKUA_HOST_DEVICE bool has_sign(T value) {
  if constexpr (sizeof(T) == 4)
    return reinterpret<std::int32_t>(value) < 0;
  else if constexpr (sizeof(T) == 8)
    return reinterpret<std::int64_t>(value) < 0;
  else
    return __builtin_signbit(value);
}

template <Operator op, class T>
SKUA_HOST_DEVICE T apply_to_integers(T left, T right) {
  T wrapped;
  if constexpr (op == Operator::sum || op == Operator::prod) {
    if constexpr (sizeof(T) <= 8) {
      using Unsigned = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
      const auto first = static_cast<Unsigned>(static_cast<std::make_unsigned_t<T>>(left));
      const auto second = static_cast<Unsigned>(static_cast<std::make_unsigned_t<T>>(right));
      wrapped = static_cast<T>(op == Operator::sum ? first + second : first * second);
    } else {
      op == Operator::sum ? __builtin_add_overflow(left, right, &wrapped)
                          : __builtin_mul_overflow(left, right, &wrapped);
    }
    return wrapped;
  }
  switch (op) {
    case Operator::min: return right < left ? right : left;
    case Operator::max: return left < right ? right : left;
    case Operator::band: return left & right;
    case Operator::bor: return left | right;
    case Operator::bxor: return left ^ right;
    case Operator::land: return (left != 0) & (right != 0);
    case Operator::lor: return (left | right) != 0;
    default: return (left != 0) != (right != 0);
  }
}

// MIN and MAX are IEEE 754's minimum and maximum: a NaN wins and -0 is below +0, whichever comes first.
template <Operator op, class T>
SKUA_HOST_DEVICE T apply_to_reals(T left, T right) {
  if constexpr (op == Operator::sum)
    return left + right;
  else if constexpr (op == Operator::prod)
    return left * right;
  else {
    constexpr bool lowest = op == Operator::min;
    const T tie = has_sign(left) == lowest ? left : right;
    const T unequal = (lowest ? left < right : right < left) ? left : right;
    const T ordered = left == right ? tie : unequal;
    return is_number(left) ? ordered : left;
  }
}

template <Operator op, class T>
SKUA_HOST_DEVICE Complex<T> apply_to_complex(Complex<T> left, Complex<T> right) {
  const auto a = widen(left.real), b = widen(left.imaginary);
  const auto c = widen(right.real), d = widen(right.imaginary);
  if constexpr (op == Operator::sum)
    return {narrow<T>(a + c), narrow<T>(b + d)};
  else
    return {narrow<T>(a * c - b * d), narrow<T>(a * d + b * c)};
}

// A NaN wins, as in MIN and MAX. The lower index breaks a tie.
template <Operator op, class T>
SKUA_HOST_DEVICE T apply_to_located(T left, T right) {
  const auto a = widen(left.value), b = widen(right.value);
  if (a < b) return op == Operator::minloc ? left : right;
  if (b < a) return op == Operator::minloc ? right : left;
  if (is_number(a) != is_number(b)) return is_number(a) ? right : left;
  return right.index < left.index ? right : left;
}

// Whether apply<op, T> exists. Which datatypes MPI allows with an operator is a narrower matter.
template <Operator op, class T>
inline constexpr bool is_defined =
    op == Operator::replace || op == Operator::no_op ||
    (LocatedValue<T>    ? op == Operator::minloc || op == Operator::maxloc
     : ComplexNumber<T> ? op == Operator::sum || op == Operator::prod
                        : op >= Operator::sum && op <= (Integer<T> ? Operator::lxor : Operator::prod));

// left op right. Integers wrap around.
template <Operator op, class T>
  requires is_defined<op, T>
SKUA_HOST_DEVICE T apply(T left, T right) {
  if constexpr (op == Operator::replace)
    return left;
  else if constexpr (op == Operator::no_op)
    return right;
  else if constexpr (LocatedValue<T>)
    return apply_to_located<op>(left, right);
  else if constexpr (ComplexNumber<T>)
    return apply_to_complex<op>(left, right);
  else if constexpr (Integer<T>)
    return apply_to_integers<op>(left, right);
  else
    return narrow<T>(apply_to_reals<op>(widen(left), widen(right)));
}

// Calls visit(primitive, T{}) for each primitive that is not host-only, to fill a table of kernels.
template <class Visit>
constexpr void for_each_primitive(Visit visit) {
  visit(Primitive::int8, std::int8_t{});
  visit(Primitive::uint8, std::uint8_t{});
  visit(Primitive::int16, std::int16_t{});
  visit(Primitive::uint16, std::uint16_t{});
  visit(Primitive::int32, std::int32_t{});
  visit(Primitive::uint32, std::uint32_t{});
  visit(Primitive::int64, std::int64_t{});
  visit(Primitive::uint64, std::uint64_t{});
  visit(Primitive::float16, Float16{});
  visit(Primitive::bfloat16, BFloat16{});
  visit(Primitive::float32, float{});
  visit(Primitive::float64, double{});
  visit(Primitive::complex_float16, Complex<Float16>{});
  visit(Primitive::complex_float32, Complex<float>{});
  visit(Primitive::complex_float64, Complex<double>{});
  visit(Primitive::int16_int32, Located<std::int16_t, std::int32_t>{});
  visit(Primitive::int32_int32, Located<std::int32_t, std::int32_t>{});
  visit(Primitive::int64_int32, Located<std::int64_t, std::int32_t>{});
  visit(Primitive::float32_int32, Located<float, std::int32_t>{});
  visit(Primitive::float64_int32, Located<double, std::int32_t>{});
  visit(Primitive::float32_float32, Located<float, float>{});
  visit(Primitive::float64_float64, Located<double, double>{});
}

// Calls visit(std::integral_constant<Operator, op>{}) for each operator that is defined for T.
template <class T, Operator op = Operator::sum, class Visit>
constexpr void for_each_operator(Visit visit) {
  if constexpr (is_defined<op, T>) visit(std::integral_constant<Operator, op>{});
  if constexpr (op != Operator::no_op)
    for_each_operator<T, static_cast<Operator>(static_cast<int>(op) + 1)>(visit);
}

}  // namespace arithmetic
}  // namespace skua
