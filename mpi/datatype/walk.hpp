#pragma once

#include <algorithm>

#include "mpi/datatype/runs.hpp"

namespace skua {

// Visits a range of the packed form in order, in the largest regular pieces. Finding the start takes one
// division or one binary search for each level of the layout. A visitor has:
//   run(offset, length)
//   strided(const Strided&)
//   runs(origin, flat_sequence, first, last)         the whole runs [first, last)
//   rows_of_runs(origin, stride, rows, flat_sequence)
template <class Visitor>
class Walk {
 public:
  explicit Walk(Visitor& visitor) : visitor_(visitor) {}

  void elements(const Datatype& type, std::size_t from, std::size_t bytes) {
    if (bytes == 0) return;
    if (type.is_dense()) {
      visitor_.run(advance(type.true_lower_bound(), from, 1), bytes);
    } else if (from == 0 && bytes == type.size()) {
      whole_rows(type.layout(), type.layout().offset, type.layout().rows);
    } else {
      range(from + bytes <= type.size() ? type.layout() : type.tiling(), 0, from, bytes);
    }
  }

 private:
  // Unsigned, because the row after the last may lie beyond what a displacement holds.
  static Displacement advance(Displacement origin, std::size_t rows, Displacement stride) {
    return static_cast<Displacement>(origin + rows * stride);
  }

  void range(const Layout& layout, Displacement base, std::size_t from, std::size_t bytes) {
    Displacement origin = advance(base + layout.offset, from / layout.block, layout.stride);
    if (const std::size_t within = from % layout.block; within != 0) {
      const std::size_t head = std::min(bytes, layout.block - within);
      part_of_row(layout, origin, within, head);
      origin = advance(origin, 1, layout.stride);
      bytes -= head;
    }
    const std::size_t rows = bytes / layout.block;
    const std::size_t tail = bytes % layout.block;
    if (rows != 0) whole_rows(layout, origin, rows);
    if (tail != 0) part_of_row(layout, advance(origin, rows, layout.stride), 0, tail);
  }

  void whole_rows(const Layout& layout, Displacement origin, std::size_t rows) {
    if (!layout.body) {
      if (rows == 1) return visitor_.run(origin, layout.block);
      return visitor_.strided({origin, layout.block, layout.stride, rows});
    }
    if (layout.body->is_flat()) return visitor_.rows_of_runs(origin, layout.stride, rows, *layout.body);
    for (std::size_t row = 0; row < rows; ++row) {
      whole_parts(*layout.body, advance(origin, row, layout.stride), 0, layout.body->parts.size());
    }
  }

  void part_of_row(const Layout& layout, Displacement origin, std::size_t from, std::size_t bytes) {
    if (!layout.body) return visitor_.run(advance(origin, from, 1), bytes);
    const Sequence& sequence = *layout.body;
    const std::size_t end = from + bytes;
    std::size_t first = sequence.part_at(from);
    const std::size_t last = sequence.part_at(end);
    if (from != sequence.starts[first]) {
      piece_of_part(sequence, origin, first, from, std::min(end, sequence.starts[first + 1]));
      if (first++ == last) return;
    }
    whole_parts(sequence, origin, first, last);
    if (end != sequence.starts[last]) piece_of_part(sequence, origin, last, sequence.starts[last], end);
  }

  void whole_parts(const Sequence& sequence, Displacement origin, std::size_t first, std::size_t last) {
    if (sequence.is_flat()) return visitor_.runs(origin, sequence, first, last);
    for (std::size_t i = first; i < last; ++i) {
      const Layout& part = sequence.parts[i];
      whole_rows(part, origin + part.offset, part.rows);
    }
  }

  void piece_of_part(const Sequence& sequence, Displacement origin, std::size_t part, std::size_t from,
                     std::size_t end) {
    const std::size_t within = from - sequence.starts[part];
    if (sequence.is_flat())
      return visitor_.run(advance(origin + sequence.offsets[part], within, 1), end - from);
    range(sequence.parts[part], origin, within, end - from);
  }

  Visitor& visitor_;
};

}  // namespace skua
