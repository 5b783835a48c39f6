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
  bool is_in_place() const { return common.is_in_place(); }
  Count count(int rank) const;
  coll::Blocks blocks(int ranks) const;

  Operand common;
  Numbers counts;
  Numbers displacements;
  // Only in a w form, whose displacements are in bytes.
  Argument<const MPI_Datatype*> types{};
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
    return {{{address.value, address.name}, {}, type}, counts, displacements};
  }
  template <class Void>
  static BlocksOperand read(Argument<Void*> address, Numbers counts, Numbers displacements,
                            Argument<const MPI_Datatype*> types) {
    return {{{address.value, address.name}}, counts, displacements, types};
  }
};

}  // namespace kind
}  // namespace skua::bindings
