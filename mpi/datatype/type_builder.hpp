#pragma once

#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/shape.hpp"

namespace skua {

constexpr std::uint16_t operator_bit(Operator op) { return 1U << static_cast<unsigned>(op); }
// These never look at what the bytes mean.
inline constexpr std::uint16_t operators_of_every_type =
    operator_bit(Operator::none) | operator_bit(Operator::replace) | operator_bit(Operator::no_op);

// Records a constructor's arguments, in the order of its parameters, and then makes the datatype.
class TypeBuilder {
 public:
  explicit TypeBuilder(Combiner combiner, CountForm form = CountForm::large) : form_(form) {
    contents().combiner = combiner;
  }

  TypeBuilder& integer(int value) {
    contents().integers.push_back(value);
    return *this;
  }
  // Counts and addresses are large counts in a _c constructor.
  TypeBuilder& count(Count value) {
    return form_ == CountForm::large ? address(value) : integer(static_cast<int>(value));
  }
  TypeBuilder& address(Displacement value) {
    address_list().push_back(value);
    return *this;
  }
  TypeBuilder& counts(const Numbers& values);
  TypeBuilder& addresses(const Numbers& values);
  TypeBuilder& reserve_counts(std::size_t count);
  TypeBuilder& type(const Datatype& old);

  Ref<Datatype> build(Shape&& shape, std::span<const Datatype::Member> members);
  // For a shape made of copies of one type, which is the last argument to record.
  Ref<Datatype> build(Shape&& shape, const Datatype& old);
  // A committed type that stands for a named one and cannot be freed.
  Ref<Datatype> build_permanent(const Datatype& named);

  // The two halves of build, which the named types use too. The alignment must be set before the shape.
  static void set_signature(Datatype& type, std::span<const Datatype::Member> members);
  static void set_shape(Datatype& type, Shape&& shape);

 private:
  Contents& contents() const { return type_->contents_; }
  ShortVector<Count, 4>& address_list() const {
    return form_ == CountForm::large ? contents().large_counts : contents().addresses;
  }

  CountForm form_;
  Ref<Datatype> type_{new Datatype};
};

}  // namespace skua
