#pragma once

#include <string_view>

#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/shape.hpp"

namespace skua {

constexpr std::uint16_t operator_bit(Operator op) { return 1U << static_cast<unsigned>(op); }
// These never look at what the bytes mean.
inline constexpr std::uint16_t operators_of_every_type =
    operator_bit(Operator::none) | operator_bit(Operator::replace) | operator_bit(Operator::no_op);

[[noreturn, gnu::cold]] void fail_entry(const char* name, std::size_t index, Count value, Count lowest,
                                        Count highest);

// Throws MPI_ERR_ARG unless lowest <= value <= highest. The message calls the value name[index].
inline void check_entry(const char* name, std::size_t index, Count value, Count lowest,
                        Count highest = std::numeric_limits<Count>::max()) {
  if (value < lowest || value > highest) fail_entry(name, index, value, lowest, highest);
}

// Records a constructor's arguments, in the order of its parameters, and then makes the datatype.
class TypeBuilder {
 public:
  explicit TypeBuilder(Combiner combiner, CountForm form = CountForm::large) : form_(form) {
    contents().combiner = combiner;
  }

  TypeBuilder& integer(int value, Contents::Meaning meaning = Contents::Meaning::number) {
    contents().integers.push_back({value, meaning});
    return *this;
  }
  // These two are large counts in a _c constructor.
  TypeBuilder& counts(Counts values);
  TypeBuilder& addresses(Displacements values);
  TypeBuilder& count(Count value) {
    return form_ == CountForm::large ? address(value) : integer(static_cast<int>(value));
  }
  TypeBuilder& address(Displacement value) { return addresses({&value, 1}); }
  TypeBuilder& type(const Datatype& old);

  Ref<Datatype> build(const Shape& shape, std::span<const Datatype::Member> members);
  // For a shape made of copies of one type, which is the last argument to record.
  Ref<Datatype> build(const Shape& shape, const Datatype& old);
  // A committed type that stands for a named one and cannot be freed.
  Ref<Datatype> build_permanent(const Datatype& named);

  // The two halves of build, which the named types use too. The alignment must be set before the shape.
  static void set_signature(Datatype& type, std::span<const Datatype::Member> members);
  static void set_shape(Datatype& type, const Shape& shape);

 private:
  Contents& contents() const { return type_->contents_; }

  CountForm form_;
  Ref<Datatype> type_{new Datatype};
};

}  // namespace skua
