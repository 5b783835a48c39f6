#pragma once

// Defines a variable that Fortran programs share with the library. A program that has the common block too
// overrides it. The linker warns if it is less aligned than the compiler's.
#define SKUA_FORTRAN_VARIABLE [[gnu::weak, gnu::visibility("default"), gnu::aligned(32)]]

namespace skua::fortran {

// A constant such as MPI_IN_PLACE, which in Fortran is a variable that is known by its address.
struct Sentinel {
  constexpr bool is(const void* address) const { return address == plain || address == f08; }

  void* plain;
  void* f08 = plain;
};

}  // namespace skua::fortran
