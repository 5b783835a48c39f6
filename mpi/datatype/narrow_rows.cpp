#include "mpi/datatype/narrow_rows.hpp"

// The sanitizers cannot see masked loads and stores.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <immintrin.h>

#include <array>
#include <bit>
#include <numeric>

namespace skua {
namespace {

constexpr auto byte_numbers = [] {
  std::array<std::uint8_t, NarrowRows::widest> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

template <PackDirection direction>
[[gnu::target("avx512bw,avx512vbmi,avx512vbmi2,bmi2,popcnt")]] void shuffle(NarrowRows pattern,
                                                                            std::byte* laid_out,
                                                                            std::byte* packed) {
  constexpr std::size_t ahead = 1 * KiB;
  const std::size_t row_bytes = std::popcount(pattern.data);
  std::uint64_t data = pattern.data;
  std::size_t group = 1;
  for (const std::size_t room = std::countl_zero(data);
       group < pattern.rows && group * pattern.stride <= room; ++group)
    data |= pattern.data << group * pattern.stride;

  // Compressing and expanding the data itself would take twice as long on AMD.
  const __m512i numbers = _mm512_loadu_si512(byte_numbers.data());
  const __m512i order = direction == PackDirection::pack ? _mm512_maskz_compress_epi8(data, numbers)
                                                         : _mm512_maskz_expand_epi8(data, numbers);
  // All groups are whole but the last.
  for (std::size_t left = pattern.rows; left != 0; group = left) {
    const std::uint64_t sparse = _bzhi_u64(data, group * pattern.stride);
    const std::uint64_t dense = _bzhi_u64(~std::uint64_t{0}, group * row_bytes);
    for (; left >= group; left -= group, laid_out += group * pattern.stride, packed += group * row_bytes) {
      __builtin_prefetch(laid_out + ahead);
      __builtin_prefetch(packed + ahead);
      if constexpr (direction == PackDirection::pack) {
        const __m512i bytes = _mm512_maskz_loadu_epi8(sparse, laid_out);
        _mm512_mask_storeu_epi8(packed, dense, _mm512_maskz_permutexvar_epi8(dense, order, bytes));
      } else {
        const __m512i bytes = _mm512_maskz_loadu_epi8(dense, packed);
        _mm512_mask_storeu_epi8(laid_out, sparse, _mm512_maskz_permutexvar_epi8(sparse, order, bytes));
      }
    }
  }
}

}  // namespace

bool NarrowRows::can_shuffle() {
  return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
}

void NarrowRows::move(PackDirection direction, std::byte* laid_out, std::byte* packed) const {
  direction == PackDirection::pack ? shuffle<PackDirection::pack>(*this, laid_out, packed)
                                   : shuffle<PackDirection::unpack>(*this, laid_out, packed);
}

}  // namespace skua

#else

bool skua::NarrowRows::can_shuffle() { return false; }
void skua::NarrowRows::move(PackDirection, std::byte*, std::byte*) const { __builtin_trap(); }

#endif
