#include "mpi/datatype/constructors.hpp"

#include "mpi/base/error.hpp"
#include "mpi/datatype/type_builder.hpp"

namespace skua {
namespace {

Count checked_count(Count count) {
  if (count < 0) fail(ErrorClass::count, "count is ", count, "; it must be at least 0");
  return count;
}

Count checked_length(Count block_length) {
  if (block_length < 0) fail(ErrorClass::arg, "blocklength is ", block_length, "; it must be at least 0");
  return block_length;
}

Shape block_of(Count block_length, const Datatype& old) {
  return Shape::of(old, checked_length(block_length));
}

// The displacements count in units of `unit` bytes.
Shape indexed_shape(const Numbers& block_lengths, const Numbers& displacements, Displacement unit,
                    const Datatype& old) {
  ShapeBuilder shape(displacements.size());
  shape.append(old, block_lengths, displacements, unit);
  return std::move(shape).finish();
}

Shape indexed_block_shape(Count block_length, const Numbers& displacements, Displacement unit,
                          const Datatype& old) {
  checked_length(block_length);
  return indexed_shape(Numbers::copies_of(block_length, displacements.size()), displacements, unit, old);
}

}  // namespace

Ref<Datatype> make_dup(const Datatype& old) {
  Ref<Datatype> type = TypeBuilder(Combiner::dup).build(Shape::of(old), old);
  if (old.is_committed()) type->commit();
  return type;
}

[[gnu::flatten]] Ref<Datatype> make_contiguous(Count count, const Datatype& old, CountForm form) {
  return TypeBuilder(Combiner::contiguous, form)
      .count(count)
      .build(Shape::of(old, checked_count(count)), old);
}

[[gnu::flatten]] Ref<Datatype> make_vector(Count count, Count block_length, Count stride, const Datatype& old,
                                           CountForm form) {
  const Displacement step = checked_count(count) > 1 ? checked_product(stride, old.extent()) : 0;
  Shape shape = block_of(block_length, old).repeated(count, step);
  return TypeBuilder(Combiner::vector, form)
      .count(count)
      .count(block_length)
      .count(stride)
      .build(std::move(shape), old);
}

[[gnu::flatten]] Ref<Datatype> make_hvector(Count count, Count block_length, Displacement stride,
                                            const Datatype& old, CountForm form) {
  checked_count(count);
  Shape shape = block_of(block_length, old).repeated(count, stride);
  return TypeBuilder(Combiner::hvector, form)
      .count(count)
      .count(block_length)
      .address(stride)
      .build(std::move(shape), old);
}

Ref<Datatype> make_indexed(const Numbers& block_lengths, const Numbers& displacements, const Datatype& old,
                           CountForm form) {
  return TypeBuilder(Combiner::indexed, form)
      .reserve_counts(1 + 2 * displacements.size())
      .count(std::ssize(displacements))
      .counts(block_lengths)
      .counts(displacements)
      .build(indexed_shape(block_lengths, displacements, old.extent(), old), old);
}

Ref<Datatype> make_hindexed(const Numbers& block_lengths, const Numbers& displacements, const Datatype& old,
                            CountForm form) {
  return TypeBuilder(Combiner::hindexed, form)
      .count(std::ssize(displacements))
      .counts(block_lengths)
      .addresses(displacements)
      .build(indexed_shape(block_lengths, displacements, 1, old), old);
}

Ref<Datatype> make_indexed_block(Count block_length, const Numbers& displacements, const Datatype& old,
                                 CountForm form) {
  return TypeBuilder(Combiner::indexed_block, form)
      .count(std::ssize(displacements))
      .count(block_length)
      .counts(displacements)
      .build(indexed_block_shape(block_length, displacements, old.extent(), old), old);
}

Ref<Datatype> make_hindexed_block(Count block_length, const Numbers& displacements, const Datatype& old,
                                  CountForm form) {
  return TypeBuilder(Combiner::hindexed_block, form)
      .count(std::ssize(displacements))
      .count(block_length)
      .addresses(displacements)
      .build(indexed_block_shape(block_length, displacements, 1, old), old);
}

Ref<Datatype> make_struct(const Numbers& block_lengths, const Numbers& displacements,
                          std::span<const Datatype* const> types, CountForm form) {
  TypeBuilder builder(Combiner::structure, form);
  builder.count(std::ssize(types)).counts(block_lengths).addresses(displacements);
  ShapeBuilder shape(types.size());
  shape.append(types, block_lengths, displacements);
  ShortVector<Datatype::Member, 8> members;
  for (std::size_t i = 0; i < types.size(); ++i) {
    builder.type(*types[i]);
    members.push_back({types[i], block_lengths[i]});
  }
  return builder.build(std::move(shape).finish(), members);
}

[[gnu::flatten]] Ref<Datatype> make_resized(const Datatype& old, Displacement lower_bound,
                                            Displacement extent, CountForm form) {
  return TypeBuilder(Combiner::resized, form)
      .address(lower_bound)
      .address(extent)
      .build(Shape::of(old).resized(lower_bound, extent), old);
}

}  // namespace skua
