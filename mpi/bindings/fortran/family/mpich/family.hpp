#pragma once

#include <mpi.h>

#include "mpi/bindings/fortran/family/numbered_handles.hpp"
#include "mpi/bindings/fortran/sentinel.hpp"

// What sets MPICH's Fortran interfaces apart.
namespace skua::fortran {

// Fortran's MPI_TAG_UB and its kin exceed C's by this.
inline constexpr int predefined_keyval_shift = 1;

struct FirstBlock {
  int bottom;
  int in_place;
  MPI_Status status_ignore;
};
struct SecondBlock {
  MPI_Status statuses_ignore;
  int errcodes_ignore;
};
struct CharacterBlock {
  char argvs_null;
  char argv_null;
};

extern "C" {
// The common blocks of mpif.h and the mpi module.
SKUA_FORTRAN_VARIABLE FirstBlock mpipriv1_;
SKUA_FORTRAN_VARIABLE SecondBlock mpipriv2_;
SKUA_FORTRAN_VARIABLE CharacterBlock mpiprivc_;
SKUA_FORTRAN_VARIABLE int mpifcmb5_;
SKUA_FORTRAN_VARIABLE int mpifcmb9_;
SKUA_FORTRAN_VARIABLE int mpifcmba_;
// The variables of mpi_f08.
SKUA_FORTRAN_VARIABLE int MPIR_F08_MPI_BOTTOM;
SKUA_FORTRAN_VARIABLE int MPIR_F08_MPI_IN_PLACE;
SKUA_FORTRAN_VARIABLE MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
SKUA_FORTRAN_VARIABLE MPI_Status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
SKUA_FORTRAN_VARIABLE int __mpi_f08_link_constants_MOD_mpi_buffer_automatic;
SKUA_FORTRAN_VARIABLE int __mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
SKUA_FORTRAN_VARIABLE int __mpi_f08_link_constants_MOD_mpi_unweighted;
SKUA_FORTRAN_VARIABLE int __mpi_f08_link_constants_MOD_mpi_weights_empty;
SKUA_FORTRAN_VARIABLE char __mpi_f08_link_constants_MOD_mpi_argv_null;
SKUA_FORTRAN_VARIABLE char __mpi_f08_link_constants_MOD_mpi_argvs_null;
// Profiling libraries find the sentinels through these.
SKUA_FORTRAN_VARIABLE int MPIR_F_NeedInit = 0;
SKUA_FORTRAN_VARIABLE void* MPIR_F_MPI_BOTTOM = &mpipriv1_.bottom;
SKUA_FORTRAN_VARIABLE void* MPIR_F_MPI_IN_PLACE = &mpipriv1_.in_place;
SKUA_FORTRAN_VARIABLE void* MPIR_F_MPI_BUFFER_AUTOMATIC = &mpifcmba_;
SKUA_FORTRAN_VARIABLE void* MPIR_F_MPI_UNWEIGHTED = &mpifcmb5_;
SKUA_FORTRAN_VARIABLE void* MPIR_F_MPI_WEIGHTS_EMPTY = &mpifcmb9_;
SKUA_FORTRAN_VARIABLE void* MPI_F_ERRCODES_IGNORE = &mpipriv2_.errcodes_ignore;
SKUA_FORTRAN_VARIABLE void* MPI_F_ARGV_NULL = &mpiprivc_.argv_null;
SKUA_FORTRAN_VARIABLE void* MPI_F_ARGVS_NULL = &mpiprivc_.argvs_null;
}

inline constexpr Sentinel bottom{&mpipriv1_.bottom, &MPIR_F08_MPI_BOTTOM};
inline constexpr Sentinel in_place{&mpipriv1_.in_place, &MPIR_F08_MPI_IN_PLACE};
inline constexpr Sentinel buffer_automatic{&mpifcmba_, &__mpi_f08_link_constants_MOD_mpi_buffer_automatic};
inline constexpr Sentinel status_ignore{&mpipriv1_.status_ignore, &MPIR_F08_MPI_STATUS_IGNORE_OBJ};
inline constexpr Sentinel statuses_ignore{&mpipriv2_.statuses_ignore, &MPIR_F08_MPI_STATUSES_IGNORE_OBJ};
inline constexpr Sentinel errcodes_ignore{&mpipriv2_.errcodes_ignore,
                                          &__mpi_f08_link_constants_MOD_mpi_errcodes_ignore};
inline constexpr Sentinel unweighted{&mpifcmb5_, &__mpi_f08_link_constants_MOD_mpi_unweighted};
inline constexpr Sentinel weights_empty{&mpifcmb9_, &__mpi_f08_link_constants_MOD_mpi_weights_empty};
inline constexpr Sentinel argv_null{&mpiprivc_.argv_null, &__mpi_f08_link_constants_MOD_mpi_argv_null};
inline constexpr Sentinel argvs_null{&mpiprivc_.argvs_null, &__mpi_f08_link_constants_MOD_mpi_argvs_null};

}  // namespace skua::fortran
