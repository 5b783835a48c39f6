#include "mpi/datatype/kernels.hpp"

#include <concepts>
#include <cstring>

#include "mpi/datatype/host_primitives.hpp"

namespace skua {
namespace {

using namespace arithmetic;

template <Operator op, class T>
void combine_one(const std::byte* left, const std::byte* right, std::byte* out) {
  T first;
  T second;
  std::memcpy(&first, left, sizeof(T));
  std::memcpy(&second, right, sizeof(T));
  const T result = apply<op>(first, second);
  std::memcpy(out, &result, sizeof(T));
}

template <class T>
constexpr bool fits_vectors = !ComplexNumber<T> && !LocatedValue<T> && sizeof(T) <= 8;

// The one loop. Each instruction set below inlines it.
template <Operator op, class T>
void combine_all(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(T);
  // `out` may be an operand, which is safe in a vector but is more than the compiler can prove.
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (std::size_t i = 0; i < count; ++i)
    combine_one<op, T>(left + i * sizeof(T), right + i * sizeof(T), out + i * sizeof(T));
}

template <Operator op, class T>
[[gnu::flatten]] void portable(const std::byte* left, const std::byte* right, std::byte* out,
                               std::size_t bytes) {
  combine_all<op, T>(left, right, out, bytes);
}

#if defined(__x86_64__)
template <Operator op, class T>
[[gnu::flatten, gnu::target("avx2")]] void avx2(const std::byte* left, const std::byte* right, std::byte* out,
                                                std::size_t bytes) {
  combine_all<op, T>(left, right, out, bytes);
}

template <Operator op, class T>
[[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void avx512(const std::byte* left,
                                                                                const std::byte* right,
                                                                                std::byte* out,
                                                                                std::size_t bytes) {
  combine_all<op, T>(left, right, out, bytes);
}
#endif

template <bool take_left>
void take_operand(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) {
  const std::byte* const taken = take_left ? left : right;
  if (taken != out && bytes != 0) std::memcpy(out, taken, bytes);
}

// Types that an operator cannot tell apart share a kernel.
template <Operator op, class T>
Kernel kernel_of([[maybe_unused]] InstructionSet instructions) {
  constexpr bool bitwise = op == Operator::band || op == Operator::bor || op == Operator::bxor;
  constexpr bool ordering = op == Operator::min || op == Operator::max;
  if constexpr (op == Operator::replace || op == Operator::no_op) {
    return take_operand < op == Operator::replace > ;
  } else if constexpr (bitwise && sizeof(T) > 1) {
    return kernel_of<op, std::uint8_t>(instructions);
  } else if constexpr (std::signed_integral<T> && sizeof(T) <= 8 && !ordering) {
    return kernel_of<op, std::make_unsigned_t<T>>(instructions);
  } else if constexpr (ComplexNumber<T> && op == Operator::sum) {
    return kernel_of<op, typename T::Part>(instructions);
  } else {
#if defined(__x86_64__)
    // Complex products stay portable: given the instruction, GCC fuses them despite -ffp-contract=off.
    if constexpr (fits_vectors<T>) {
      if (instructions == InstructionSet::avx512) return avx512<op, T>;
      if (instructions == InstructionSet::avx2) return avx2<op, T>;
    }
#endif
    return portable<op, T>;
  }
}

[[gnu::constructor(101)]] void choose_host_kernels() { host_kernels = kernels_for(best_instruction_set()); }

}  // namespace

constinit KernelTable host_kernels{};

InstructionSet best_instruction_set() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2")) return InstructionSet::avx2;
#endif
  return InstructionSet::portable;
}

KernelTable kernels_for(InstructionSet instructions) {
  KernelTable table{};
  for_each_host_primitive([&]<class T>(Primitive primitive, T) {
    for_each_operator<T>([&]<Operator op>(std::integral_constant<Operator, op>) {
      table[static_cast<std::size_t>(op)][static_cast<std::size_t>(primitive)] =
          kernel_of<op, T>(instructions);
    });
  });
  return table;
}

}  // namespace skua
