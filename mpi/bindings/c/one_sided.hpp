#pragma once

#include "mpi/bindings/c/attributes.hpp"
#include "mpi/bindings/c/environment.hpp"
#include "mpi/bindings/c/errors.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/rma/access.hpp"

namespace skua::bindings {

template <>
struct HandleTraits<rma::Window> {
  using Handle = MPI_Win;
  static constexpr int kind = 8;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Win};
  static constexpr HandleWords words = {ErrorClass::win, "window", "MPI_WIN_NULL"};
};

template <>
inline constexpr Errhandler::Kind errhandler_kind<rma::Window> = Errhandler::Kind::window;

namespace kind {

using Win = Owner<rma::Window>;
using WindowSize = NonNegative<ErrorClass::size>;

struct WinName : Win {
  static std::string_view read(Argument<MPI_Win> handle) {
    if (handle.value == MPI_WIN_NULL) return "MPI_WIN_NULL";
    return Win::read(handle).name;
  }
};

struct DisplacementUnit {
  template <class C>
  static Displacement read(Argument<C> unit) {
    if (unit.value <= 0) fail(ErrorClass::disp, unit.name, " is ", unit.value, ", but must be positive");
    return unit.value;
  }
};

struct WindowRank {
  static int read(Argument<int> rank, const rma::Window& window) {
    return Destination::read(rank, window.communicator());
  }
};

struct Target {
  template <class C>
  static rma::Location read(Argument<int> rank, Argument<MPI_Aint> displacement, Argument<C> count,
                            Argument<MPI_Datatype> datatype, const rma::Window& window) {
    const Datatype& type = CommittedType::read(datatype, count.value);
    check_count({count.value, count.name}, type);
    return {WindowRank::read(rank, window), displacement.value, count.value, &type};
  }

  static rma::Location read(Argument<int> rank, Argument<MPI_Aint> displacement,
                            Argument<MPI_Datatype> datatype, const rma::Window& window) {
    return {WindowRank::read(rank, window), displacement.value, 1, &Type::read(datatype)};
  }
};

// One element of a predefined type.
struct Element {
  template <class Void>
  static Buffer read(Argument<Void*> address, Argument<MPI_Datatype> datatype) {
    const Datatype& type = Type::read(datatype);
    if (!type.is_permanent())
      fail(ErrorClass::type, datatype.name, " is a derived type, but must be predefined");
    check_address({address.value, address.name}, 1, type);
    return Buffer::of(address.value, 1, type);
  }
};

struct PredefinedOperation {
  static const Op& read(Argument<MPI_Op> handle) {
    const Op& op = Operation::read(handle);
    if (op.kind() == Operator::none)
      fail(ErrorClass::op, "one-sided operations take only predefined operations");
    return op;
  }
};

struct Update {
  static const Op& read(Argument<MPI_Op> handle) {
    if (handle.value == MPI_NO_OP) fail(ErrorClass::op, "MPI_NO_OP is only for the calls that fetch");
    return PredefinedOperation::read(handle);
  }
};

// With MPI_NO_OP, the buffer's arguments are ignored.
struct UpdateOperand {
  Buffer data;
  const Op& op;

  template <class C>
  static UpdateOperand read(Argument<const void*> address, Argument<C> count, Argument<MPI_Datatype> datatype,
                            Argument<MPI_Op> op) {
    return {op.value == MPI_NO_OP ? Buffer{} : Data::read(address, count, datatype),
            PredefinedOperation::read(op)};
  }
  static UpdateOperand read(Argument<const void*> address, Argument<MPI_Datatype> datatype,
                            Argument<MPI_Op> op) {
    return {op.value == MPI_NO_OP ? Buffer{} : Element::read(address, datatype),
            PredefinedOperation::read(op)};
  }
};

struct Assertions {
  static int read(Argument<int> given) {
    constexpr int known =
        MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
    if ((given.value & ~known) != 0) {
      fail(ErrorClass::assert, given.name, " is ", given.value,
           ", but must be 0 or made of MPI_MODE_NO constants");
    }
    return given.value;
  }
};

struct Locking {
  static rma::LockType read(Argument<int> type) {
    if (type.value == MPI_LOCK_SHARED) return rma::LockType::shared;
    if (type.value == MPI_LOCK_EXCLUSIVE) return rma::LockType::exclusive;
    fail(ErrorClass::locktype, type.name, " is ", type.value,
         ", but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE");
  }
};

}  // namespace kind

inline rma::Window::Extent exposed(void* base, Displacement bytes, Displacement unit = 1) {
  if (base == nullptr && bytes != 0)
    fail(ErrorClass::base, "base is NULL, but should hold ", bytes, " bytes");
  return {static_cast<std::byte*>(base), bytes, unit};
}

inline Ref<rma::Window> allocate_window(rma::Flavor flavor, Displacement bytes, Displacement unit,
                                        const Info& hints, Communicator& comm, void*& base) {
  Ref<rma::Window> window = make_ref<rma::Window>(flavor, rma::Window::Extent{nullptr, bytes, unit}, hints,
                                                  comm, requested_alignment(hints));
  base = window->own().base;
  return window;
}

// Of the predefined attributes, the program gets the base itself and a pointer to each of the others.
inline std::optional<void*> window_attribute(rma::Window& window, Argument<int> keyval) {
  static_assert(sizeof(MPI_Aint) == sizeof(Displacement));
  static int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                          MPI_WIN_FLAVOR_SHARED};
  static int model = MPI_WIN_UNIFIED;
  switch (keyval.value) {
    case MPI_WIN_BASE: return window.own().base;
    case MPI_WIN_SIZE: return const_cast<Displacement*>(&window.own().bytes);
    case MPI_WIN_DISP_UNIT: return &window.unit_attribute;
    case MPI_WIN_CREATE_FLAVOR: return &flavors[static_cast<int>(window.flavor())];
    case MPI_WIN_MODEL: return &model;
    default: return window.attributes.get(kind::KeyvalOf<rma::Window>::read(keyval));
  }
}

}  // namespace skua::bindings
