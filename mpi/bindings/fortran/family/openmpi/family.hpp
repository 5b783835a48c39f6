#pragma once

#include "mpi/bindings/fortran/family/named_sentinels.hpp"

// What sets Open MPI's Fortran interfaces apart. Only its C library knows which address a number stands for.
namespace skua::fortran {

inline constexpr int predefined_keyval_shift = 0;

template <class Handle>
Handle c_handle(int handle);

#define SKUA_CONVERT_HANDLES(Handle, prefix) \
  template <>                                \
  inline Handle c_handle(int handle) {       \
    return prefix##_f2c(handle);             \
  }                                          \
  inline int fortran_handle(Handle handle) { return prefix##_c2f(handle); }

SKUA_CONVERT_HANDLES(MPI_Comm, PMPI_Comm)
SKUA_CONVERT_HANDLES(MPI_Datatype, PMPI_Type)
SKUA_CONVERT_HANDLES(MPI_Errhandler, PMPI_Errhandler)
SKUA_CONVERT_HANDLES(MPI_File, PMPI_File)
SKUA_CONVERT_HANDLES(MPI_Group, PMPI_Group)
SKUA_CONVERT_HANDLES(MPI_Info, PMPI_Info)
SKUA_CONVERT_HANDLES(MPI_Message, PMPI_Message)
SKUA_CONVERT_HANDLES(MPI_Op, PMPI_Op)
SKUA_CONVERT_HANDLES(MPI_Request, PMPI_Request)
SKUA_CONVERT_HANDLES(MPI_Session, PMPI_Session)
SKUA_CONVERT_HANDLES(MPI_Win, PMPI_Win)

#undef SKUA_CONVERT_HANDLES

}  // namespace skua::fortran
