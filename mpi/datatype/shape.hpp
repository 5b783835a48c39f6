#pragma once

#include <algorithm>
#include <cstdint>

#include "mpi/datatype/datatype.hpp"
#include "mpi/datatype/numbers.hpp"

namespace skua {

[[noreturn, gnu::cold]] void fail_overflow(std::int64_t left, const char* operation, std::int64_t right);

// Arithmetic on sizes and displacements that throws MPI_ERR_VALUE_TOO_LARGE in place of overflowing.
inline std::int64_t checked_sum(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) fail_overflow(left, " + ", right);
  return result;
}
inline std::int64_t checked_difference(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_sub_overflow(left, right, &result)) fail_overflow(left, " - ", right);
  return result;
}
inline std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) fail_overflow(left, " * ", right);
  return result;
}

[[noreturn, gnu::cold]] void fail_entry(const char* name, std::size_t index, Count value, Count lowest,
                                        Count highest);

// Throws MPI_ERR_ARG unless lowest <= value <= highest. The message calls the value name[index].
inline void check_entry(const char* name, std::size_t index, Count value, Count lowest,
                        Count highest = std::numeric_limits<Count>::max()) {
  if (value < lowest || value > highest) fail_entry(name, index, value, lowest, highest);
}

// The geometry of a type map: its layout and its bounds. Every constructor is a few of these operations.
struct Shape {
  // In rising rank: when shapes are joined, only the bounds of the highest rank count.
  enum class Origin : std::uint8_t { absent, data, marker };
  struct Bound {
    Displacement value = 0;
    Origin origin = Origin::absent;
  };
  struct Interval {
    Bound lower;
    Bound upper;

    // Moves each end that is there.
    Interval moved(Displacement lower_by, Displacement upper_by) const;
    void include(const Interval& other);
  };

  Layout layout;
  Interval bounds;
  Interval true_bounds;

  static Shape of(const Datatype& type);
  static Shape of_bytes(std::size_t bytes);
  // `count` consecutive elements.
  static Shape of(const Datatype& type, Count count) { return of(type).repeated(count, type.extent()); }

  Count size() const { return static_cast<Count>(layout.size()); }
  Shape shifted(Displacement bytes) const;
  Shape repeated(Count count, Displacement step) const;
  Shape resized(Displacement lower_bound, Displacement extent) const;
};

// These are inline because passing shapes through memory would be a third of the cost of a simple type.

inline Shape::Interval Shape::Interval::moved(Displacement lower_by, Displacement upper_by) const {
  if (lower.origin == Origin::absent) return {};
  const Interval result{{checked_sum(lower.value, lower_by), lower.origin},
                        {checked_sum(upper.value, upper_by), upper.origin}};
  checked_difference(result.upper.value, result.lower.value);
  return result;
}

inline Shape Shape::of(const Datatype& type) {
  const Origin data = type.size() != 0 ? Origin::data : Origin::absent;
  // A lone marker is also an entry of the type map, and so gives the other bound.
  const Origin entries = type.explicit_lower_bound_ || type.explicit_upper_bound_ ? Origin::data : data;
  return {type.layout(),
          {{type.lower_bound(), type.explicit_lower_bound_ ? Origin::marker : entries},
           {type.upper_bound(), type.explicit_upper_bound_ ? Origin::marker : entries}},
          {{type.true_lower_bound(), data}, {type.true_lower_bound() + type.true_extent(), data}}};
}

inline Shape Shape::repeated(Count count, Displacement step) const {
  if (count == 0 || bounds.lower.origin == Origin::absent) return {};
  if (count == 1) return *this;
  checked_product(count, size());
  const Displacement last = checked_product(count - 1, step);
  const Displacement down = std::min<Displacement>(last, 0);
  const Displacement up = std::max<Displacement>(last, 0);
  // The layout's arithmetic counts on the bounds being in range.
  const Interval all = bounds.moved(down, up);
  const Interval all_true = true_bounds.moved(down, up);
  return {layout.repeated(count, step), all, all_true};
}

inline Shape Shape::resized(Displacement lower_bound, Displacement extent) const {
  return {layout,
          {{lower_bound, Origin::marker}, {checked_sum(lower_bound, extent), Origin::marker}},
          true_bounds};
}

class ShapeBuilder {
 public:
  explicit ShapeBuilder(std::size_t expected_parts = 2) : layout_(expected_parts) {}

  void append(const Shape& part);
  // Block i has lengths[i] elements, and lies at displacements[i] times `unit` bytes.
  void append(const Datatype& type, const Numbers& lengths, const Numbers& displacements, Displacement unit);
  // The same in bytes, with a type for each block.
  void append(std::span<const Datatype* const> types, const Numbers& lengths, const Numbers& displacements);
  Shape finish() && { return {std::move(layout_).finish(), bounds_, true_bounds_}; }

 private:
  void append_blocks(const Datatype& type, std::size_t count, auto length_at, auto place_at,
                     Displacement unit);
  void include(const Shape::Interval& bounds, const Shape::Interval& true_bounds, Count size);

  LayoutBuilder layout_;
  Shape::Interval bounds_;
  Shape::Interval true_bounds_;
  Count size_ = 0;
};

}  // namespace skua
