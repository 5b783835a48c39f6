#pragma once

#include <limits>

#include "mpi/bindings/fortran/bridge.hpp"
#include "mpi/bindings/fortran/handles.hpp"

// Turn Fortran's buffers and numbers into C's. Each class is a temporary in the C call, and its destructor
// gives the program the result.
namespace skua::fortran {

// `ierror` is optional in mpi_f08.
inline void give(int* ierror, int code) {
  if (ierror != nullptr) *ierror = code;
}

inline void* c_buffer(void* address) {
  return bottom.is(address) ? MPI_BOTTOM : in_place.is(address) ? MPI_IN_PLACE : address;
}

// MPI_STATUSES_IGNORE has the same value in every ABI.
inline MPI_Status* c_status(void* status) {
  if (status_ignore.is(status) || statuses_ignore.is(status)) return MPI_STATUS_IGNORE;
  return static_cast<MPI_Status*>(status);
}

inline int* c_weights(int* weights) {
  return unweighted.is(weights) ? MPI_UNWEIGHTED : weights_empty.is(weights) ? MPI_WEIGHTS_EMPTY : weights;
}

inline int* c_error_codes(int* codes) { return errcodes_ignore.is(codes) ? MPI_ERRCODES_IGNORE : codes; }
inline auto* c_ranges(int* ranges) { return reinterpret_cast<int(*)[3]>(ranges); }
inline void* c_send_space(void* address) {
  return buffer_automatic.is(address) ? MPI_BUFFER_AUTOMATIC : address;
}

inline Shape shape_of(const int* comm) {
  Shape shape;
  skua_fortran_shape(*comm, &shape);
  return shape;
}

inline bool is_root(const int* root, const int* comm) { return *root >= 0 && shape_of(comm).rank == *root; }

inline int count_at_root(const int* count, const int* root, const int* comm) {
  return is_root(root, comm) && *count > 0 ? *count : 0;
}

// A result that the program gets as `convert` makes it, if the call gives one.
template <class Fortran, class C, Fortran convert(C)>
class Result {
 public:
  explicit Result(Fortran* target) : target_(target) {}
  Result(const Result&) = delete;
  ~Result() {
    if (target_ != nullptr && value_ != unwritten) *target_ = convert(value_);
  }

  operator C*() { return &value_; }

 private:
  static constexpr C unwritten = std::numeric_limits<C>::min();

  Fortran* target_;
  C value_ = unwritten;
};

inline int from_one(int index) { return index == MPI_UNDEFINED ? index : index + 1; }
inline int narrow(MPI_Aint address) { return static_cast<int>(address); }
inline void* fortran_send_space(std::intptr_t number) {
  void* address = reinterpret_cast<void*>(number);
  return address == MPI_BUFFER_AUTOMATIC ? buffer_automatic.f08 : address;
}

using Index = Result<int, int, from_one>;
using NarrowResult = Result<int, MPI_Aint, narrow>;
// Only mpi_f08 is told the address of a detached buffer.
using Detached = Result<void*, std::intptr_t, fortran_send_space>;

class Indices {
 public:
  Indices(int* indices, int* count) : indices_(indices), count_(count) { *count = MPI_UNDEFINED; }
  Indices(const Indices&) = delete;
  ~Indices() {
    for (int index = 0; index < *count_; ++index) ++indices_[index];
  }

  operator int*() const { return indices_; }

 private:
  int* indices_;
  int* count_;
};

struct Widened : Scratch<MPI_Aint> {
  Widened(const int* values, int count) : Scratch(count) {
    for (int index = 0; index < count; ++index) data_[index] = values[index];
  }
};

}  // namespace skua::fortran
