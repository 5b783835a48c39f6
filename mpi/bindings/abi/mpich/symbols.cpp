// What MPICH's ABI exports besides MPI functions. exports.txt lists the same names.

#pragma GCC visibility push(default)
#include "mpi_types.h"
#pragma GCC visibility pop

namespace {

// Only their addresses matter.
int unweighted;
int weights_empty;
int all_handles;
MPI_F08_status status_ignore;
MPI_F08_status statuses_ignore;

}  // namespace

int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<MPI_T_pvar_handle>(&all_handles);
MPI_Fint* MPI_F_STATUS_IGNORE = &status_ignore.count_lo;
MPI_Fint* MPI_F_STATUSES_IGNORE = &statuses_ignore.count_lo;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &status_ignore;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &statuses_ignore;

int MPIR_Dup_fn(MPI_Comm /*comm*/, int /*keyval*/, void* /*extra_state*/, void* value_in, void* value_out,
                int* flag) {
  *static_cast<void**>(value_out) = value_in;
  *flag = 1;
  return MPI_SUCCESS;
}
