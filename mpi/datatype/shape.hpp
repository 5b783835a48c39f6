#pragma once

#include <cstdint>

#include "mpi/datatype/datatype.hpp"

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
  explicit ShapeBuilder(std::size_t expected_parts = 2) : layout_(expected_parts) {}

  void append(const Shape& part);
  // Block i has lengths[i] elements, or lengths[0] if that is all there is, and lies at displacements[i]
  // times `unit` bytes. No length is negative.
  void append(const Datatype& type, std::span<const Count> lengths,
              std::span<const Displacement> displacements, Displacement unit);
  Shape finish() && { return {std::move(layout_).finish(), bounds_, true_bounds_}; }

 private:
  void include(const Shape::Interval& bounds, const Shape::Interval& true_bounds, Count size);

  LayoutBuilder layout_;
  Shape::Interval bounds_;
  Shape::Interval true_bounds_;
  Count size_ = 0;
};

}  // namespace skua
