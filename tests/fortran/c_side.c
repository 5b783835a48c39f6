/* The C half of callbacks.F90. */
#include <mpi.h>
#include <stdint.h>

static int barriers;
static int scans;

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int MPI_Scan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  ++scans;
  return PMPI_Scan(in, out, count, type, op, comm);
}

int c_barriers(void) { return barriers; }
int c_scans(void) { return scans; }

int make_keyval_in_c(void) {
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, 0);
  return keyval;
}

void set_in_c(MPI_Fint comm, int keyval, intptr_t* address) {
  static int value = 42;
  MPI_Comm_set_attr(MPI_Comm_f2c(comm), keyval, &value);
  *address = (intptr_t)&value;
}

intptr_t read_in_c(MPI_Fint comm, int keyval, int bytes) {
  void* value = 0;
  int flag = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(comm), keyval, &value, &flag);
  return bytes == sizeof(int) ? *(int*)value : *(MPI_Aint*)value;
}

int source_in_c(void* fortran_status) {
  MPI_Status status;
  if (fortran_status == MPI_F_STATUS_IGNORE || fortran_status == MPI_F08_STATUS_IGNORE) return -1;
  MPI_Status_f2c(fortran_status, &status);
  return status.MPI_SOURCE;
}
