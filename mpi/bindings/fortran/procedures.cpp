#include <cstring>

#include "mpi/bindings/fortran/arguments.hpp"

// The procedures that have no C function behind them. symbols.table gives them their Fortran names.
namespace skua::fortran {

template <class Integer>
void duplicate(const Integer* in, Integer* out, int* flag, int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

inline void give_size(int bytes, int* size, int* ierror) {
  *size = bytes;
  give(ierror, MPI_SUCCESS);
}

extern "C" {

// The attribute callbacks start with the object, the key and the extra state.
void skua_null_copy(int*, int*, void*, void* /*in*/, void* /*out*/, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}
void skua_duplicate(int*, int*, void*, MPI_Aint* in, MPI_Aint* out, int* flag, int* ierror) {
  duplicate(in, out, flag, ierror);
}
void skua_duplicate_narrow(int*, int*, void*, int* in, int* out, int* flag, int* ierror) {
  duplicate(in, out, flag, ierror);
}
void skua_null_delete(int*, int*, void*, void*, int* ierror) { *ierror = MPI_SUCCESS; }
// Known by its address, and never called.
void skua_no_conversion() {}

// MPI_F_SYNC_REG works by being a call that the compiler cannot see into.
void skua_keep_in_memory() {}

void skua_convert_status(const void* from, void* to, int* ierror) {
  std::memcpy(to, from, sizeof(MPI_Status));
  give(ierror, MPI_SUCCESS);
}

int skua_equal(const int* left, const int* right) { return *left == *right ? 1 : 0; }
int skua_unequal(const int* left, const int* right) { return *left != *right ? 1 : 0; }

void skua_size_of_element(const Descriptor* array, int* size, int* ierror) {
  give_size(static_cast<int>(array->element_bytes), size, ierror);
}
void skua_size_1(void*, int* size, int* ierror) { give_size(1, size, ierror); }
void skua_size_2(void*, int* size, int* ierror) { give_size(2, size, ierror); }
void skua_size_4(void*, int* size, int* ierror) { give_size(4, size, ierror); }
void skua_size_8(void*, int* size, int* ierror) { give_size(8, size, ierror); }
void skua_size_16(void*, int* size, int* ierror) { give_size(16, size, ierror); }
void skua_size_32(void*, int* size, int* ierror) { give_size(32, size, ierror); }

}  // extern "C"
}  // namespace skua::fortran

// An alias must be in the same object as its function.
#include "procedure_names.h"
