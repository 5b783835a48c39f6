#pragma once

#include <cstring>

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/coll/blocks.hpp"

// The buffer arguments of collectives, as the program passed them. Whether one has any meaning depends on
// the rank, so nothing is checked or read until it is asked for.
namespace skua::bindings {

struct Operand {
  bool is_in_place() const { return address.value == MPI_IN_PLACE; }
  Buffer buffer() const { return kind::Data::check(address, count, type); }
  // Null unless it is valid and committed.
  const Datatype* datatype() const {
    const Datatype* found = find_object<Datatype>(type.value);
    return found != nullptr && found->is_committed() ? found : nullptr;
  }
  bool has_no_elements(int /*ranks*/) const { return count.value == 0; }
  // False, too, if buffer() might refuse it.
  bool is_empty(int ranks) const { return has_no_elements(ranks) && datatype() != nullptr; }

  Argument<const void*> address;
  Argument<Count> count;
  Argument<MPI_Datatype> type;
};

// The program's array of int, or of 64-bit integers.
class Numbers {
 public:
  Numbers() = default;
  template <class C>
  Numbers(Argument<const C*> array) : array_{array.value, array.name}, wide_(sizeof(C) == sizeof(Count)) {}

  bool is_given() const { return array_.name != nullptr; }
  bool is_null() const { return array_.value == nullptr; }
  const char* name() const { return array_.name; }

  Count operator[](int position) const {
    const void* array = non_null(array_);
    if (!wide_) return static_cast<const int*>(array)[position];
    // MPI_Count and MPI_Aint need not be the same type as Count.
    Count value = 0;
    std::memcpy(&value, static_cast<const Count*>(array) + position, sizeof value);
    return value;
  }

 private:
  Argument<const void*> array_{};
  bool wide_ = false;
};

// A block for each rank: all like `common`, or as the arrays of a v or a w form say.
struct BlocksOperand {
  // As an aggregate it would first be cleared, by an instruction that is slow to start.
  explicit BlocksOperand(const Operand& common, Numbers counts = {}, Numbers displacements = {},
                         Argument<const MPI_Datatype*> types = {})
      : common(common), counts(counts), displacements(displacements), types(types) {}

  bool is_in_place() const { return common.is_in_place(); }
  Count count(int rank) const;
  coll::Blocks blocks(int ranks) const {
    return counts.is_given() ? listed_blocks(ranks) : coll::Blocks(common.buffer());
  }
  coll::Blocks listed_blocks(int ranks) const;

  // As those of an Operand, for a v or a w form.
  const Datatype* datatype() const { return common.datatype(); }
  bool has_no_elements(int ranks) const {
    if (is_in_place() || counts.is_null()) return false;
    for (int rank = 0; rank < ranks; ++rank) {
      if (counts[rank] != 0) return false;
    }
    return true;
  }
  bool is_empty(int ranks) const {
    return has_no_elements(ranks) &&
           (types.name != nullptr || (datatype() != nullptr && !displacements.is_null()));
  }

  Operand common;
  Numbers counts;
  Numbers displacements;
  // Only in a w form, whose displacements are in bytes.
  Argument<const MPI_Datatype*> types;
};

namespace kind {

struct CollectiveOperand {
  template <class Void, class C>
  static Operand read(Argument<Void*> address, Argument<C> count, Argument<MPI_Datatype> type) {
    return {{address.value, address.name}, {count.value, count.name}, type};
  }
};

struct CollectiveBlocks {
  template <class Void>
  static BlocksOperand read(Argument<Void*> address, Numbers counts, Argument<MPI_Datatype> type) {
    return read(address, counts, {}, type);
  }
  template <class Void>
  static BlocksOperand read(Argument<Void*> address, Numbers counts, Numbers displacements,
                            Argument<MPI_Datatype> type) {
    return BlocksOperand({{address.value, address.name}, {}, type}, counts, displacements);
  }
  template <class Void>
  static BlocksOperand read(Argument<Void*> address, Numbers counts, Numbers displacements,
                            Argument<const MPI_Datatype*> types) {
    return BlocksOperand({{address.value, address.name}}, counts, displacements, types);
  }
};

}  // namespace kind
}  // namespace skua::bindings
