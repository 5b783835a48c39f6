// What Open MPI's ABI exports besides MPI functions. exports.txt lists all but the predefined objects.

#include "constant_lists.h"

#pragma GCC visibility push(default)
#include "mpi_types.h"

extern "C" {

SKUA_DEFINE_OBJECTS

// Fortran's common blocks. A Fortran program has its own, which then take the place of these.
MPI_F08_status mpi_fortran_status_ignore_;
MPI_F08_status mpi_fortran_statuses_ignore_;

MPI_Fint* MPI_F_STATUS_IGNORE = &mpi_fortran_status_ignore_.MPI_SOURCE;
MPI_Fint* MPI_F_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_.MPI_SOURCE;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &mpi_fortran_status_ignore_;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_;

#define DEFINE_ATTRIBUTE_CALLBACKS(prefix, Handle)                              \
  int prefix##_NULL_COPY_FN(Handle, int, void*, void*, void*, int* flag) {      \
    *flag = 0;                                                                  \
    return MPI_SUCCESS;                                                         \
  }                                                                             \
  int prefix##_DUP_FN(Handle, int, void*, void* value, void* copy, int* flag) { \
    *static_cast<void**>(copy) = value;                                         \
    *flag = 1;                                                                  \
    return MPI_SUCCESS;                                                         \
  }                                                                             \
  int prefix##_NULL_DELETE_FN(Handle, int, void*, void*) { return MPI_SUCCESS; }

DEFINE_ATTRIBUTE_CALLBACKS(OMPI_C_MPI, MPI_Comm)
DEFINE_ATTRIBUTE_CALLBACKS(OMPI_C_MPI_COMM, MPI_Comm)
DEFINE_ATTRIBUTE_CALLBACKS(OMPI_C_MPI_TYPE, MPI_Datatype)
DEFINE_ATTRIBUTE_CALLBACKS(OMPI_C_MPI_WIN, MPI_Win)

}  // extern "C"
#pragma GCC visibility pop
