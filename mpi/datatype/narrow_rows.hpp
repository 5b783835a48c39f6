#pragma once

#include <cstddef>
#include <cstdint>

#include "mpi/base/units.hpp"

namespace skua {

enum class PackDirection { pack, unpack };

// Rows so close together that a vector register holds several runs of them. One shuffle then does the work
// of many moves. The bytes between the runs are neither read nor written.
struct NarrowRows {
  static constexpr std::size_t widest = 64;

  // Which bytes of a row, counted from its start, are data. None lies beyond the stride.
  std::uint64_t data;
  std::size_t stride;
  std::size_t rows;

  // Whether this CPU can shuffle such rows, and faster than it would move their runs one by one.
  static bool are_worth_shuffling(Displacement stride, std::size_t runs_in_row, std::size_t rows) {
    constexpr std::size_t runs_that_repay_setup = 128;
    constexpr std::size_t moves_for_each_shuffle = 3;
    const auto width = static_cast<std::size_t>(stride);
    return rows * runs_in_row >= runs_that_repay_setup && width <= widest &&
           width * moves_for_each_shuffle <= runs_in_row * (widest + widest / 8) && can_shuffle();
  }
  static std::uint64_t run(std::size_t offset, std::size_t length) {
    return ~std::uint64_t{0} >> (widest - length) << offset;
  }

  void move(PackDirection direction, std::byte* laid_out, std::byte* packed) const;

 private:
  static bool can_shuffle();
};

}  // namespace skua
