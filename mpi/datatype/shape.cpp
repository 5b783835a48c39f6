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

Count checked_length(std::size_t block, Count length) {
  check_entry("array_of_blocklengths", block, length, 0);
  return length;
}

}  // namespace

void fail_overflow(std::int64_t left, const char* operation, std::int64_t right) {
  fail(ErrorClass::value_too_large, "a size or displacement of ", left, operation, right,
       " bytes is outside the range -2^63 to 2^63 - 1");
}

void fail_entry(const char* name, std::size_t index, Count value, Count lowest, Count highest) {
  const bool unbounded = highest == std::numeric_limits<Count>::max();
  fail(ErrorClass::arg, name, '[', index, "] is ", value, "; it must be ",
       unbounded ? concat("at least ", lowest) : concat("from ", lowest, " to ", highest));
}

void Shape::Interval::include(const Interval& other) {
  extend(lower, other.lower, std::less{});
  extend(upper, other.upper, std::greater{});
  checked_difference(upper.value, lower.value);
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

void ShapeBuilder::include(const Shape::Interval& bounds, const Shape::Interval& true_bounds, Count size) {
  size_ = checked_sum(size_, size);
  bounds_.include(bounds);
  true_bounds_.include(true_bounds);
}

void ShapeBuilder::append(const Shape& part) {
  include(part.bounds, part.true_bounds, part.size());
  layout_.append(part.layout);
}

void ShapeBuilder::append_blocks(const Datatype& type, std::size_t count, auto length_at, auto place_at,
                                 Displacement unit) {
  const auto element_size = static_cast<Count>(type.size());
  const Displacement extent = type.extent();
  const bool are_runs = type.is_dense() && element_size != 0;

  // Where the lowest and the highest element start.
  Displacement lowest = INT64_MAX;
  Displacement highest = INT64_MIN;
  Count size = 0;
  const auto measure = [&, first_byte = type.true_lower_bound()](std::size_t i, bool is_run) {
    const Count length = length_at(i);
    const Displacement start = checked_product(place_at(i), unit);
    if (length == 0) return LayoutBuilder::Run{};
    const Count bytes = checked_product(length, element_size);
    const Displacement last =
        checked_sum(start, is_run ? bytes - element_size : checked_product(length - 1, extent));
    lowest = std::min(lowest, is_run ? start : std::min(start, last));
    highest = std::max(highest, is_run ? last : std::max(start, last));
    size = checked_sum(size, bytes);
    return LayoutBuilder::Run{wrapping_sum(start, first_byte), static_cast<std::size_t>(bytes)};
  };
  if (are_runs) {
    layout_.append_runs(count, [&](std::size_t i) { return measure(i, true); });
  } else {
    for (std::size_t i = 0; i < count; ++i) measure(i, false);
  }
  if (lowest > highest) return;
  const Shape element = Shape::of(type);
  include(element.bounds.moved(lowest, highest), element.true_bounds.moved(lowest, highest), size);

  // This arithmetic counts on the bounds being in range.
  for (std::size_t i = 0; !are_runs && i < count; ++i)
    layout_.append(element.layout.repeated(length_at(i), extent).shifted(place_at(i) * unit));
}

void ShapeBuilder::append(const Datatype& type, const Numbers& lengths, const Numbers& displacements,
                          Displacement unit) {
  lengths.visit([&](auto length_at) {
    displacements.visit([&](auto place_at) __attribute__((flatten, noinline)) {
      append_blocks(
          type, lengths.size(), [=](std::size_t i) { return checked_length(i, length_at(i)); }, place_at,
          unit);
    });
  });
}

[[gnu::flatten]] void ShapeBuilder::append(std::span<const Datatype* const> types, const Numbers& lengths,
                                           const Numbers& displacements) {
  const auto just = [](Count value) { return [value](std::size_t) { return value; }; };
  for (std::size_t i = 0; i < types.size(); ++i)
    append_blocks(*types[i], 1, just(checked_length(i, lengths[i])), just(displacements[i]), 1);
}

}  // namespace skua
