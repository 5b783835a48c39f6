#include "mpi/datatype/type_builder.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"

namespace skua {
namespace {

void append(auto& list, const Numbers& values) {
  const std::size_t before = list.size();
  values.copy_to(list.resize(before + values.size()) + before);
}

}  // namespace

TypeBuilder& TypeBuilder::counts(const Numbers& values) {
  if (form_ == CountForm::large) return addresses(values);
  append(contents().integers, values);
  return *this;
}

TypeBuilder& TypeBuilder::addresses(const Numbers& values) {
  append(address_list(), values);
  return *this;
}

TypeBuilder& TypeBuilder::reserve_counts(std::size_t count) {
  form_ == CountForm::large ? contents().large_counts.reserve(count) : contents().integers.reserve(count);
  return *this;
}

TypeBuilder& TypeBuilder::type(const Datatype& old) {
  if (old.depth_ == Datatype::nesting_limit) {
    fail(ErrorClass::type, "the datatype would be nested ", old.depth_ + 1, " deep; the limit is ",
         Datatype::nesting_limit);
  }
  contents().types.push_back(old);
  type_->depth_ = std::max(type_->depth_, old.depth_ + 1);
  return *this;
}

[[gnu::flatten]] Ref<Datatype> TypeBuilder::build(Shape&& shape, std::span<const Datatype::Member> members) {
  set_signature(*type_, members);
  set_shape(*type_, std::move(shape));
  return std::move(type_);
}

[[gnu::flatten]] Ref<Datatype> TypeBuilder::build(Shape&& shape, const Datatype& old) {
  const Datatype::Member member{&old, old.size() == 0 ? 0 : shape.size() / static_cast<Count>(old.size())};
  return type(old).build(std::move(shape), {&member, 1});
}

Ref<Datatype> TypeBuilder::build_permanent(const Datatype& named) {
  const Datatype::Member member{&named, 1};
  Ref<Datatype> result = build(Shape::of(named), {&member, 1});
  result->permanent_ = result->committed_ = true;
  return result;
}

void TypeBuilder::set_signature(Datatype& type, std::span<const Datatype::Member> members) {
  for (const auto& [old, count] : members) {
    if (count == 0 || old->size() == 0) continue;
    type.alignment_ = std::max(type.alignment_, old->alignment_);
    type.basic_elements_ += count * old->basic_elements_;
    type.external32_size_ += count * old->external32_size_;
    if (type.members_.empty()) type.uniform_type_ = old->uniform_type_;
    if (type.uniform_type_ != old->uniform_type_) type.uniform_type_ = nullptr;
    if (type.members_.empty() || type.members_.back().type != old) type.members_.push_back({old, 0});
    type.members_.back().count += count;
  }
  if (const Datatype* uniform = type.uniform_type_) {
    type.primitive_ = uniform->primitive_;
    type.primitive_size_ = uniform->primitive_size_;
    type.operators_ = uniform->operators_;
  } else {
    // With no data there is nothing that an operator could be wrong for.
    type.operators_ =
        type.members_.empty() ? std::numeric_limits<std::uint16_t>::max() : operators_of_every_type;
  }
}

void TypeBuilder::set_shape(Datatype& type, Shape&& shape) {
  const auto& [lower, upper] = shape.bounds;
  type.explicit_lower_bound_ = lower.origin == Shape::Origin::marker;
  type.explicit_upper_bound_ = upper.origin == Shape::Origin::marker;
  type.lower_bound_ = lower.value;
  type.extent_ = upper.value - lower.value;
  if (!type.explicit_upper_bound_) {
    const auto padding =
        static_cast<Displacement>(-static_cast<std::size_t>(type.extent_) & (type.alignment_ - 1));
    type.extent_ = checked_difference(checked_sum(upper.value, padding), lower.value);
  }
  type.true_lower_bound_ = shape.true_bounds.lower.value;
  type.true_extent_ = shape.true_bounds.upper.value - type.true_lower_bound_;
  type.size_ = shape.layout.size();
  type.dense_ = type.size_ == 0 || (shape.layout.is_run() && type.extent_ == shape.size());
  type.layout_ = std::move(shape.layout);
  if (type.layout_.rows == 1) type.layout_.stride = type.extent_;
  if (type.layout_.continues_at(type.extent_)) type.tiling_.store(&type.layout_, std::memory_order_relaxed);
}

}  // namespace skua
