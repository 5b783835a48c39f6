#include "mpi/datatype/shape.hpp"

#include <algorithm>
#include <functional>

#include "mpi/base/error.hpp"

namespace skua {
namespace {

[[noreturn]] void overflow(std::int64_t left, const char* operation, std::int64_t right) {
  fail(ErrorClass::value_too_large, "a size or displacement of ", left, operation, right,
       " bytes is outside the range -2^63 to 2^63 - 1");
}

template <class Beyond>
void extend(Shape::Bound& bound, Shape::Bound other, Beyond beyond) {
  if (other.origin > bound.origin || (other.origin == bound.origin && beyond(other.value, bound.value)))
    bound = other;
}

}  // namespace

std::int64_t checked_sum(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) overflow(left, " + ", right);
  return result;
}

std::int64_t checked_difference(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_sub_overflow(left, right, &result)) overflow(left, " - ", right);
  return result;
}

std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) overflow(left, " * ", right);
  return result;
}

Shape::Interval Shape::Interval::moved(Displacement lower_by, Displacement upper_by) const {
  if (lower.origin == Origin::absent) return {};
  const Interval result{{checked_sum(lower.value, lower_by), lower.origin},
                        {checked_sum(upper.value, upper_by), upper.origin}};
  checked_difference(result.upper.value, result.lower.value);
  return result;
}

void Shape::Interval::include(const Interval& other) {
  extend(lower, other.lower, std::less{});
  extend(upper, other.upper, std::greater{});
  checked_difference(upper.value, lower.value);
}

Shape Shape::of(const Datatype& type) {
  const Origin data = type.size() != 0 ? Origin::data : Origin::absent;
  // A lone marker is also an entry of the type map, and so gives the other bound.
  const Origin entries = type.explicit_lower_bound_ || type.explicit_upper_bound_ ? Origin::data : data;
  return {type.layout(),
          {{type.lower_bound(), type.explicit_lower_bound_ ? Origin::marker : entries},
           {type.upper_bound(), type.explicit_upper_bound_ ? Origin::marker : entries}},
          {{type.true_lower_bound(), data}, {type.true_lower_bound() + type.true_extent(), data}}};
}

Shape Shape::of_bytes(std::size_t bytes) {
  const Interval bounds{{0, Origin::data}, {static_cast<Displacement>(bytes), Origin::data}};
  return {{.block = bytes}, bounds, bounds};
}

Shape Shape::shifted(Displacement bytes) const {
  Shape result{{}, bounds.moved(bytes, bytes), true_bounds.moved(bytes, bytes)};
  result.layout = layout.shifted(bytes);
  return result;
}

Shape Shape::repeated(Count count, Displacement step) const {
  if (count == 0 || bounds.lower.origin == Origin::absent) return {};
  checked_product(count, size());
  const Displacement last = checked_product(count - 1, step);
  const Displacement down = std::min<Displacement>(last, 0);
  const Displacement up = std::max<Displacement>(last, 0);
  Shape result{{}, bounds.moved(down, up), true_bounds.moved(down, up)};
  result.layout = layout.repeated(count, step);
  return result;
}

Shape Shape::resized(Displacement lower_bound, Displacement extent) const {
  return {layout,
          {{lower_bound, Origin::marker}, {checked_sum(lower_bound, extent), Origin::marker}},
          true_bounds};
}

void ShapeBuilder::append(const Shape& part) {
  size_ = checked_sum(size_, part.size());
  bounds_.include(part.bounds);
  true_bounds_.include(part.true_bounds);
  layout_.append(part.layout);
}

}  // namespace skua
