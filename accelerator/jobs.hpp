#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "mpi/base/arithmetic.hpp"

// The arguments of the two kernels. They are plain data, passed to the device by value.
namespace skua::accelerator {

// Rows of `block` bytes, `stride` apart, that fill the packed form from `start` to the next piece's start.
struct Piece {
  std::size_t start;
  std::byte* address;
  std::size_t block;
  std::int64_t stride;
};

// Gathers pieces into `packed`, or scatters it to them.
struct PackJob {
  static constexpr std::size_t max_word = 16;

  bool gathers;
  std::byte* packed;
  std::size_t bytes;
  // A power of two up to max_word that divides every address, length and stride.
  std::size_t word;
  // A table in device memory, or null if there is `only_piece`.
  const Piece* pieces;
  std::size_t piece_count;
  Piece only_piece;

  // Sets all that follows from the pieces, but for the table.
  void describe(std::span<const Piece> all) {
    std::size_t bits = max_word | bytes | reinterpret_cast<std::uintptr_t>(packed);
    for (const Piece& piece : all) {
      bits |= piece.start | reinterpret_cast<std::uintptr_t>(piece.address) | piece.block |
              static_cast<std::size_t>(piece.stride);
    }
    word = bits & -bits;
    piece_count = all.size();
    only_piece = all.front();
  }
};

// Reduces the inputs, element by element, into every output. An output may be one of the inputs.
struct ReduceJob {
  static constexpr int max_operands = 16;
  static constexpr int max_pending = 4;

  Operator op;
  // Not a host-only one.
  Primitive primitive;
  std::size_t bytes;
  int input_count;
  int output_count;
  const std::byte* inputs[max_operands];
  std::byte* outputs[max_operands];
  // The order, in postfix form: each input is pushed, and then the top two are combined this many times.
  // At most max_pending values may wait below the top.
  std::uint8_t merges[max_operands];
};

// Whether the reduction kernel can take an operand whose elements have `element_bytes` each.
inline bool is_aligned_operand(const std::byte* operand, std::size_t element_bytes) {
  const std::size_t lowest_bit = element_bytes & -element_bytes;
  return reinterpret_cast<std::uintptr_t>(operand) % (lowest_bit < 8 ? lowest_bit : 8) == 0;
}

}  // namespace skua::accelerator
