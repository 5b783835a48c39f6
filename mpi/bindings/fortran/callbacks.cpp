#include "mpi/bindings/fortran/callbacks.hpp"

#include <initializer_list>
#include <utility>

// One procedure, but a program that is not position-independent has its own address for each name.
#pragma GCC visibility push(default)
extern "C" {
void mpi_conversion_fn_null_();
void mpi_conversion_fn_null_c_();
void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null();
void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c();
}
#pragma GCC visibility pop

namespace skua::fortran {
namespace {

// C gets a pointer to an int for each of these.
bool has_int_value(int keyval) {
  for (const int predefined :
       {MPI_TAG_UB, MPI_HOST, MPI_IO, MPI_WTIME_IS_GLOBAL, MPI_APPNUM, MPI_UNIVERSE_SIZE, MPI_LASTUSEDCODE,
        MPIX_FT, MPI_WIN_DISP_UNIT, MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL}) {
    if (keyval == predefined) return true;
  }
  return false;
}

}  // namespace

Announced::Announced(void* argument, bool is_wide)
    : Procedure{argument}, outer_(std::exchange(*skua_fortran_announcement(), {argument, is_wide})) {}

Announced::~Announced() { *skua_fortran_announcement() = outer_; }

int c_keyval(const int* keyval) {
  const auto shifted = static_cast<int>(*keyval - long{predefined_keyval_shift});
  return has_int_value(shifted) || shifted == MPI_WIN_BASE || shifted == MPI_WIN_SIZE ? shifted : *keyval;
}

MPI_Aint fortran_attribute(int keyval, void* value) {
  if (has_int_value(keyval)) return *static_cast<const int*>(value);
  return keyval == MPI_WIN_SIZE ? *static_cast<const MPI_Aint*>(value) : skua_fortran_unbox(value);
}

int Generalized::query(void* self, MPI_Status* status) {
  const auto* request = static_cast<Generalized*>(self);
  return call_back(request->query_procedure, request->extra_state, status);
}

int Generalized::free(void* self) {
  const auto* request = static_cast<Generalized*>(self);
  const int code = call_back(request->free_procedure, request->extra_state);
  delete request;
  return code;
}

int Generalized::cancel(void* self, int complete) {
  const auto* request = static_cast<Generalized*>(self);
  return call_back(request->cancel_procedure, request->extra_state, &complete);
}

int Representation::extent_of(MPI_Datatype type, MPI_Aint* extent, void* self) {
  auto* representation = static_cast<Representation*>(self);
  int handle = fortran_handle(type);
  return call_back(representation->extent, &handle, extent, &representation->extra_state);
}

bool is_null_conversion(const void* procedure) {
  for (auto* null :
       {mpi_conversion_fn_null_, mpi_conversion_fn_null_c_, __mpi_f08_callbacks_MOD_mpi_conversion_fn_null,
        __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c}) {
    if (procedure == reinterpret_cast<void*>(null)) return true;
  }
  return false;
}

}  // namespace skua::fortran
