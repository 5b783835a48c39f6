#pragma once

#include <atomic>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/base/arithmetic.hpp"
#include "mpi/base/object.hpp"
#include "mpi/base/units.hpp"
#include "mpi/datatype/contents.hpp"
#include "mpi/datatype/layout.hpp"
#include "mpi/datatype/predefined_type.hpp"

namespace skua {

// An MPI datatype: where the bytes of one element lie, relative to the element's address.
// Only its name and whether it is committed ever change. constructors.hpp makes derived ones.
class Datatype : public Object<Datatype> {
 public:
  // How deep derived types may be nested.
  static constexpr int nesting_limit = 2000;

  // A stretch of the type signature.
  struct Member {
    const Datatype* type;
    Count count;
  };

  static const Datatype& predefined(PredefinedType which);
  static const Datatype& byte() { return predefined(PredefinedType::mpi_byte); }

  ~Datatype();

  // Bytes of data in one element.
  std::size_t size() const { return size_; }
  Displacement lower_bound() const { return lower_bound_; }
  Displacement upper_bound() const { return lower_bound_ + extent_; }
  Displacement extent() const { return extent_; }
  Displacement true_lower_bound() const { return true_lower_bound_; }
  Displacement true_extent() const { return true_extent_; }
  std::size_t alignment() const { return alignment_; }
  // True if any number of elements is one run of bytes, in order, starting at the true lower bound.
  bool is_dense() const { return dense_; }
  const Layout& layout() const { return layout_; }
  // The layout of any number of elements: its rows go on for ever.
  const Layout& tiling() const {
    const Layout* const tiling = tiling_.load(std::memory_order_acquire);
    return tiling != nullptr ? *tiling : make_tiling();
  }

  // The one predefined type that all the data has, or null. A pair such as MPI_DOUBLE_INT is one type.
  const Datatype* uniform_type() const { return uniform_type_; }
  // How to read the uniform type, and its size. Without one, single bytes.
  Primitive primitive() const { return primitive_; }
  std::size_t primitive_size() const { return primitive_size_; }
  bool supports(Operator op) const { return (operators_ >> static_cast<unsigned>(op) & 1U) != 0; }

  // The signature, one level down. It is empty for basic types, and for types without data.
  std::span<const Member> members() const { return members_; }
  // MPI_Get_count and MPI_Get_elements. Nothing stands for MPI_UNDEFINED.
  std::optional<Count> count_in(std::size_t bytes) const;
  std::optional<Count> basic_elements_in(std::size_t bytes) const;
  // The inverse, for MPI_Status_set_elements.
  std::size_t bytes_of_basic_elements(Count elements) const;
  // Bytes of one element in the external32 representation.
  std::size_t external32_size() const { return external32_size_; }

  const Contents& contents() const { return contents_; }
  // True for named and f90 types: MPI_Type_free refuses them, and MPI_Type_get_contents adds no reference.
  bool is_permanent() const { return permanent_; }

  bool is_committed() const { return committed_; }
  void commit() const;

  std::string name() const;
  void set_name(std::string_view name) const;
  // For messages: the name, or failing that what the type is made of.
  std::string description() const;

 private:
  friend class TypeBuilder;
  friend class PredefinedTypes;
  friend struct Shape;

  Datatype();
  explicit Datatype(Predefined handle);

  const Layout& make_tiling() const;

  using Measure = std::size_t Datatype::*;
  std::optional<std::size_t> convert_prefix(std::size_t amount, Measure from, Measure to) const;

  std::size_t size_ = 0;
  Displacement extent_ = 0;
  Displacement true_lower_bound_ = 0;
  bool dense_ = true;
  mutable bool committed_ = false;
  Primitive primitive_ = Primitive::uint8;
  std::uint8_t primitive_size_ = 1;
  // One bit for each Operator.
  std::uint16_t operators_ = 0;
  bool permanent_ = false;
  // An explicit bound outranks the data in every type built from this one.
  bool explicit_lower_bound_ = false;
  bool explicit_upper_bound_ = false;
  int depth_ = 0;

  Layout layout_;
  // Either `layout_`, or one of its own that is made on first use, since most types are used one at a time.
  mutable std::atomic<const Layout*> tiling_ = nullptr;
  Displacement lower_bound_ = 0;
  Displacement true_extent_ = 0;
  std::size_t alignment_ = 1;
  std::size_t external32_size_ = 0;
  std::size_t basic_elements_ = 0;
  const Datatype* uniform_type_ = nullptr;
  ShortVector<Member, 4> members_;
  Contents contents_;
  mutable std::string name_;
};

// The named types are made when the library loads and never destroyed, so exit handlers may use them.
class PredefinedTypes {
  friend class Datatype;

  struct alignas(Datatype) Slot {
    std::byte bytes[sizeof(Datatype)];
  };

  [[gnu::constructor(101)]] static void create_all();
  static Datatype& create(PredefinedType which, const char* name);

  [[gnu::visibility("hidden")]] static Slot slots_[predefined_type_count];
};

inline const Datatype& Datatype::predefined(PredefinedType which) {
  return *std::launder(
      reinterpret_cast<const Datatype*>(&PredefinedTypes::slots_[static_cast<HandleIndex>(which)]));
}

}  // namespace skua
