// Open MPI 4's mpi.h brings in MPI-2's C++ classes, so every C++ program built with it imports these few
// members, whether or not it uses them.

#include "mpi/bindings/c/datatypes.hpp"

#pragma GCC visibility push(default)

extern "C" {
int PMPI_Type_free(MPI_Datatype* datatype);
int PMPI_Win_free(MPI_Win* win);
// The program has the table of virtual functions, because the header defines them.
[[gnu::weak]] extern void* const datatype_virtuals[] asm("_ZTVN3MPI8DatatypeE");
}

// NOLINTBEGIN(readability-identifier-naming): the names are Open MPI's.
namespace MPI {

struct Comm {
  Comm();
  const void* virtuals;
  MPI_Comm handle;
};

struct Datatype {
  void Free();
  const void* virtuals;
  MPI_Datatype handle;
};

struct Win {
  void Free();
  const void* virtuals;
  MPI_Win handle;
};

Comm::Comm() : virtuals(nullptr), handle(MPI_COMM_NULL) {}
void Datatype::Free() { PMPI_Type_free(&handle); }
void Win::Free() { PMPI_Win_free(&handle); }

}  // namespace MPI
// NOLINTEND(readability-identifier-naming)

// MPI::Op::Init makes an operation of the first of these, and at once has the second replace its function.
extern "C" void ompi_mpi_cxx_op_intercept(void* /*in*/, void* /*inout*/, int* /*count*/,
                                          MPI_Datatype* /*type*/) {
  skua::fail(skua::ErrorClass::op, "the MPI::Op has no function");
}

extern "C" void ompi_op_set_cxx_callback(MPI_Op handle,
                                         void (*function)(const void*, void*, int, const MPI::Datatype&)) {
  using namespace skua;
  const Op* op = bindings::find_object<Op>(handle);
  if (op == nullptr) return;
  const auto call = [function](void* in, void* inout, const int* count, const MPI_Datatype* type) {
    // An object points past the table's offset and type information.
    function(in, inout, *count, {&datatype_virtuals[2], *type});
  };
  const_cast<Op::Function&>(op->function()) = bindings::in_pieces<int>(call);
}

#pragma GCC visibility pop
