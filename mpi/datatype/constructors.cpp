#include "mpi/datatype/constructors.hpp"

#include "mpi/base/error.hpp"
#include "mpi/datatype/type_builder.hpp"

namespace skua {
namespace {

Count checked_count(Count count) {
  if (count < 0) fail(ErrorClass::count, "count is ", count, "; it must be at least 0");
  return count;
}

Shape block_of(Count block_length, const Datatype& old) {
  if (block_length < 0) fail(ErrorClass::arg, "blocklength is ", block_length, "; it must be at least 0");
  return Shape::of(old, block_length);
}

Shape block_of(Counts block_lengths, std::size_t index, const Datatype& old) {
  check_entry("array_of_blocklengths", index, block_lengths[index], 0);
  return Shape::of(old, block_lengths[index]);
}

// Puts block(i) at displacements[i], which counts in units of `unit` bytes.
template <class Block>
Shape place_blocks(Displacements displacements, Displacement unit, Block block) {
  ShapeBuilder shape;
  for (std::size_t i = 0; i < displacements.size(); ++i) {
    shape.append(block(i).shifted(checked_product(displacements[i], unit)));
  }
  return std::move(shape).finish();
}

Shape indexed_shape(Counts block_lengths, Displacements displacements, Displacement unit,
                    const Datatype& old) {
  return place_blocks(displacements, unit, [&](std::size_t i) { return block_of(block_lengths, i, old); });
}

Shape indexed_block_shape(Count block_length, Displacements displacements, Displacement unit,
                          const Datatype& old) {
  const Shape block = block_of(block_length, old);
  return place_blocks(displacements, unit, [&](std::size_t) -> const Shape& { return block; });
}

}  // namespace

Ref<Datatype> make_dup(const Datatype& old) {
  Ref<Datatype> type = TypeBuilder(Combiner::dup).build(Shape::of(old), old);
  if (old.is_committed()) type->commit();
  return type;
}

Ref<Datatype> make_contiguous(Count count, const Datatype& old, CountForm form) {
  return TypeBuilder(Combiner::contiguous, form)
      .count(count)
      .build(Shape::of(old, checked_count(count)), old);
}

Ref<Datatype> make_vector(Count count, Count block_length, Count stride, const Datatype& old,
                          CountForm form) {
  const Displacement step = checked_count(count) > 1 ? checked_product(stride, old.extent()) : 0;
  const Shape shape = block_of(block_length, old).repeated(count, step);
  return TypeBuilder(Combiner::vector, form).count(count).count(block_length).count(stride).build(shape, old);
}

Ref<Datatype> make_hvector(Count count, Count block_length, Displacement stride, const Datatype& old,
                           CountForm form) {
  checked_count(count);
  const Shape shape = block_of(block_length, old).repeated(count, stride);
  return TypeBuilder(Combiner::hvector, form)
      .count(count)
      .count(block_length)
      .address(stride)
      .build(shape, old);
}

Ref<Datatype> make_indexed(Counts block_lengths, Counts displacements, const Datatype& old, CountForm form) {
  return TypeBuilder(Combiner::indexed, form)
      .count(std::ssize(displacements))
      .counts(block_lengths)
      .counts(displacements)
      .build(indexed_shape(block_lengths, displacements, old.extent(), old), old);
}

Ref<Datatype> make_hindexed(Counts block_lengths, Displacements displacements, const Datatype& old,
                            CountForm form) {
  return TypeBuilder(Combiner::hindexed, form)
      .count(std::ssize(displacements))
      .counts(block_lengths)
      .addresses(displacements)
      .build(indexed_shape(block_lengths, displacements, 1, old), old);
}

Ref<Datatype> make_indexed_block(Count block_length, Counts displacements, const Datatype& old,
                                 CountForm form) {
  return TypeBuilder(Combiner::indexed_block, form)
      .count(std::ssize(displacements))
      .count(block_length)
      .counts(displacements)
      .build(indexed_block_shape(block_length, displacements, old.extent(), old), old);
}

Ref<Datatype> make_hindexed_block(Count block_length, Displacements displacements, const Datatype& old,
                                  CountForm form) {
  return TypeBuilder(Combiner::hindexed_block, form)
      .count(std::ssize(displacements))
      .count(block_length)
      .addresses(displacements)
      .build(indexed_block_shape(block_length, displacements, 1, old), old);
}

Ref<Datatype> make_struct(Counts block_lengths, Displacements displacements,
                          std::span<const Datatype* const> types, CountForm form) {
  const Shape shape =
      place_blocks(displacements, 1, [&](std::size_t i) { return block_of(block_lengths, i, *types[i]); });
  TypeBuilder builder(Combiner::structure, form);
  builder.count(std::ssize(types)).counts(block_lengths).addresses(displacements);
  std::vector<Datatype::Member> members;
  for (std::size_t i = 0; i < types.size(); ++i) {
    builder.type(*types[i]);
    members.push_back({types[i], block_lengths[i]});
  }
  return builder.build(shape, members);
}

Ref<Datatype> make_resized(const Datatype& old, Displacement lower_bound, Displacement extent,
                           CountForm form) {
  return TypeBuilder(Combiner::resized, form)
      .address(lower_bound)
      .address(extent)
      .build(Shape::of(old).resized(lower_bound, extent), old);
}

}  // namespace skua
