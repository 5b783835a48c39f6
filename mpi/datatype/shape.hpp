#pragma once

#include <cstdint>

#include "mpi/datatype/datatype.hpp"

namespace skua {

// Arithmetic on sizes and displacements that throws MPI_ERR_VALUE_TOO_LARGE in place of overflowing.
std::int64_t checked_sum(std::int64_t left, std::int64_t right);
std::int64_t checked_difference(std::int64_t left, std::int64_t right);
std::int64_t checked_product(std::int64_t left, std::int64_t right);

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

class ShapeBuilder {
 public:
  void append(const Shape& part);
  Shape finish() && { return {std::move(layout_).finish(), bounds_, true_bounds_}; }

 private:
  LayoutBuilder layout_;
  Shape::Interval bounds_;
  Shape::Interval true_bounds_;
  Count size_ = 0;
};

}  // namespace skua
