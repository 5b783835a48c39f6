#pragma once

#include "mpi/base/odds.hpp"
#include "mpi/bindings/kinds/objects.hpp"
#include "mpi/datatype/buffer.hpp"
#include "mpi/datatype/op.hpp"

// The kinds of parameter that describe data: datatypes, buffers and operations.
namespace skua::bindings {

template <>
struct HandleTraits<Datatype> {
  using Handle = MPI_Datatype;
  static constexpr int kind = 3;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Datatype};
  static constexpr HandleWords words = {ErrorClass::type, "datatype", "MPI_DATATYPE_NULL"};
};

template <>
struct HandleTraits<Op> {
  using Handle = MPI_Op;
  static constexpr int kind = 6;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Op};
  static constexpr HandleWords words = {ErrorClass::op, "operation", "MPI_OP_NULL"};
};

[[noreturn, gnu::cold]] void fail_count(const char* name, Count count, const Datatype& type);
[[noreturn, gnu::cold]] void fail_aliased();
// For a buffer at MPI_IN_PLACE or NULL. NULL is right if there is no data, or if it is MPI_BOTTOM.
[[gnu::cold]] void check_special_address(Argument<const void*> address, Count count, const Datatype& type);

inline void check_count(Argument<Count> count, const Datatype& type) {
  Count bytes = 0;
  if (count.value < 0 || __builtin_mul_overflow(count.value, static_cast<Count>(type.size()), &bytes)) {
    fail_count(count.name, count.value, type);
  }
}

inline void check_address(Argument<const void*> address, Count count, const Datatype& type) {
  if (address.value == nullptr || address.value == MPI_IN_PLACE) check_special_address(address, count, type);
}

// Whether the two are the same memory. That is an error, unless the ABI is lenient.
inline bool check_aliasing(const Buffer& send, const Buffer& receive) {
  const bool same = send.address == receive.address && send.address != nullptr && send.type == receive.type &&
                    send.bytes() != 0 && receive.bytes() != 0;
  if (same && !abi::is_lenient) fail_aliased();
  return same;
}

namespace kind {

using Type = Object<const Datatype>;
using Operation = Object<const Op>;

struct CommittedType {
  // Where there are no elements, programs pass MPI_DATATYPE_NULL.
  static const Datatype& read(Argument<MPI_Datatype> handle, Count count = 1) {
    const Datatype* type = find_object<Datatype>(handle.value);
    if (usually(type != nullptr && type->is_committed())) return *type;
    return read_unusual(handle, count);
  }

  static const Datatype& read_unusual(Argument<MPI_Datatype> handle, Count count);
};

struct Reduction {
  static const Op& read(Argument<MPI_Op> handle) {
    const Op& op = Operation::read(handle);
    if (op.is_one_sided_only()) fail(ErrorClass::op, op.name(), " is only for one-sided operations");
    return op;
  }
};

struct Data {
  template <class Void, class C>
  static Buffer read(Argument<Void*> address, Argument<C> count, Argument<MPI_Datatype> datatype) {
    return check({address.value, address.name}, {count.value, count.name}, datatype);
  }

  static Buffer check(Argument<const void*> address, Argument<Count> count, Argument<MPI_Datatype> datatype) {
    const Datatype& type = CommittedType::read(datatype, count.value);
    check_count(count, type);
    check_address(address, count.value, type);
    return Buffer::of(address.value, count.value, type);
  }
};

}  // namespace kind
}  // namespace skua::bindings
