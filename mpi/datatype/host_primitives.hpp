#pragma once

#include <cstring>
#include <limits>

#include "mpi/base/arithmetic.hpp"

// The numbers that only the CPU computes with.
namespace skua {

__extension__ using Int128 = __int128;
#if defined(__x86_64__)
using Float128 = __float128;
#else
using Float128 = long double;
#endif

// A long double whose padding, 6 bytes on x86, is always written as zeros.
struct LongDouble {
  using Wide = long double;
  static constexpr std::size_t significant = std::numeric_limits<Wide>::digits == 64 ? 10 : sizeof(Wide);
  unsigned char bytes[sizeof(Wide)];

  Wide widen() const { return arithmetic::reinterpret<Wide>(*this); }
  static LongDouble narrow(Wide value) {
    LongDouble result{};
    std::memcpy(result.bytes, &value, significant);
    return result;
  }
};

// As arithmetic::for_each_primitive, with the host-only ones too.
template <class Visit>
constexpr void for_each_host_primitive(Visit visit) {
  arithmetic::for_each_primitive(visit);
  visit(Primitive::int128, Int128{});
  visit(Primitive::long_double, LongDouble{});
  visit(Primitive::float128, Float128{});
  visit(Primitive::complex_long_double, arithmetic::Complex<LongDouble>{});
  visit(Primitive::complex_float128, arithmetic::Complex<Float128>{});
  visit(Primitive::long_double_int32, arithmetic::Located<LongDouble, std::int32_t>{});
}

constexpr std::size_t size_of(Primitive wanted) {
  std::size_t size = 0;
  for_each_host_primitive([&](Primitive primitive, auto value) {
    if (primitive == wanted) size = sizeof value;
  });
  return size;
}

}  // namespace skua
