#pragma once

#include <mpi.h>

#include "mpi/bindings/fortran/sentinel.hpp"

// The sentinels of the standard and Open MPI families: a common block each, which mpi_f08 shares.
namespace skua::fortran {

extern "C" {
SKUA_FORTRAN_VARIABLE int mpi_fortran_bottom_;
SKUA_FORTRAN_VARIABLE int mpi_fortran_in_place_;
SKUA_FORTRAN_VARIABLE int mpi_fortran_buffer_automatic_;
SKUA_FORTRAN_VARIABLE int mpi_fortran_status_ignore_[MPI_F_STATUS_SIZE];
SKUA_FORTRAN_VARIABLE int mpi_fortran_statuses_ignore_[MPI_F_STATUS_SIZE];
SKUA_FORTRAN_VARIABLE int mpi_fortran_errcodes_ignore_;
SKUA_FORTRAN_VARIABLE int mpi_fortran_unweighted_;
SKUA_FORTRAN_VARIABLE int mpi_fortran_weights_empty_;
SKUA_FORTRAN_VARIABLE char mpi_fortran_argv_null_;
SKUA_FORTRAN_VARIABLE char mpi_fortran_argvs_null_;
}

inline constexpr Sentinel bottom{&mpi_fortran_bottom_};
inline constexpr Sentinel in_place{&mpi_fortran_in_place_};
inline constexpr Sentinel buffer_automatic{&mpi_fortran_buffer_automatic_};
inline constexpr Sentinel status_ignore{mpi_fortran_status_ignore_};
inline constexpr Sentinel statuses_ignore{mpi_fortran_statuses_ignore_};
inline constexpr Sentinel errcodes_ignore{&mpi_fortran_errcodes_ignore_};
inline constexpr Sentinel unweighted{&mpi_fortran_unweighted_};
inline constexpr Sentinel weights_empty{&mpi_fortran_weights_empty_};
inline constexpr Sentinel argv_null{&mpi_fortran_argv_null_};
inline constexpr Sentinel argvs_null{&mpi_fortran_argvs_null_};

}  // namespace skua::fortran
