#include "mpi/datatype/shape.hpp"

#include <algorithm>
#include <functional>

#include "mpi/base/error.hpp"

namespace skua {
namespace {

template <class Beyond>
void extend(Shape::Bound& bound, Shape::Bound other, Beyond beyond) {
  if (other.origin > bound.origin || (other.origin == bound.origin && beyond(other.value, bound.value)))
    bound = other;
}

}  // namespace

void fail_overflow(std::int64_t left, const char* operation, std::int64_t right) {
  fail(ErrorClass::value_too_large, "a size or displacement of ", left, operation, right,
       " bytes is outside the range -2^63 to 2^63 - 1");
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

[[gnu::flatten]] Shape Shape::repeated(Count count, Displacement step) const {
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

void ShapeBuilder::include(const Shape::Interval& bounds, const Shape::Interval& true_bounds, Count size) {
  size_ = checked_sum(size_, size);
  bounds_.include(bounds);
  true_bounds_.include(true_bounds);
}

void ShapeBuilder::append(const Shape& part) {
  include(part.bounds, part.true_bounds, part.size());
  layout_.append(part.layout);
}

[[gnu::flatten]] void ShapeBuilder::append(const Datatype& type, std::span<const Count> lengths,
                                           std::span<const Displacement> displacements, Displacement unit) {
  const std::size_t length_step = lengths.size() == 1 ? 0 : 1;
  const auto for_each_block = [&](auto visit) {
    for (std::size_t i = 0; i < displacements.size(); ++i) {
      const Displacement start = checked_product(displacements[i], unit);
      if (const Count length = lengths[i * length_step]; length != 0) visit(start, length);
    }
  };
  const Shape element = Shape::of(type);
  if (element.bounds.lower.origin == Shape::Origin::absent) return;

  // The bounds come first, since the layout's arithmetic counts on their being in range.
  Displacement lowest = INT64_MAX;
  Displacement highest = INT64_MIN;
  Count size = 0;
  for_each_block([&](Displacement start, Count length) {
    const Displacement last = checked_sum(start, checked_product(length - 1, type.extent()));
    lowest = std::min({lowest, start, last});
    highest = std::max({highest, start, last});
    size = checked_sum(size, checked_product(length, element.size()));
  });
  if (lowest > highest) return;
  include(element.bounds.moved(lowest, highest), element.true_bounds.moved(lowest, highest), size);

  if (size == 0) return;
  if (type.is_dense()) {
    for_each_block([&](Displacement start, Count length) {
      layout_.append_run(start + element.layout.offset, length * element.layout.block);
    });
  } else {
    for_each_block([&](Displacement start, Count length) {
      layout_.append(element.layout.repeated(length, type.extent()).shifted(start));
    });
  }
}

}  // namespace skua
