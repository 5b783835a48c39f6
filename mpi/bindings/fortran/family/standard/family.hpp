#pragma once

#include "mpi/bindings/fortran/family/named_sentinels.hpp"
#include "mpi/bindings/fortran/family/numbered_handles.hpp"

// What sets our own Fortran interfaces apart.
namespace skua::fortran {

inline constexpr int predefined_keyval_shift = 0;

// The standard ABI lacks the calls that MPI-3 removed. Most have a successor with the same parameters.
enum class Bound { lower, upper, extent };

template <Bound bound, auto get_extent>
int get_bound(MPI_Datatype type, MPI_Aint* result) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  const int code = get_extent(type, &lower, &extent);
  *result = bound == Bound::lower ? lower : bound == Bound::upper ? lower + extent : extent;
  return code;
}

}  // namespace skua::fortran
