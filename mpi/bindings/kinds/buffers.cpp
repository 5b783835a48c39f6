#include "mpi/bindings/kinds/buffers.hpp"

namespace skua::bindings {

void fail_count(const char* name, Count count, const Datatype& type) {
  if (count < 0) fail(ErrorClass::count, name, " is ", count, ", but must not be negative");
  fail(ErrorClass::count, name, " is ", count, ", and so many elements of ", type.size(),
       " bytes exceed 2^63 bytes");
}

void fail_aliased() {
  fail(ErrorClass::buffer,
       "the send and receive buffers are the same memory; use the in-place form of the call");
}

void check_special_address(Argument<const void*> address, Count count, const Datatype& type) {
  if (count == 0 || type.size() == 0) return;
  if (address.value == MPI_IN_PLACE) {
    fail(ErrorClass::buffer, address.name, " is MPI_IN_PLACE, which is not allowed there on this rank");
  }
  if (type.true_lower_bound() == 0) {
    fail(ErrorClass::buffer, address.name, " is NULL, but should hold ", count, " of ", type.description());
  }
}

const Datatype& kind::CommittedType::read_unusual(Argument<MPI_Datatype> handle, Count count) {
  if (count == 0 && handle.value == MPI_DATATYPE_NULL) return Datatype::byte();
  const Datatype& type = Type::read(handle);
  if (!abi::is_lenient)
    fail(ErrorClass::type, handle.name, " (", type.description(),
         ") has not been committed with MPI_Type_commit");
  type.commit();
  return type;
}

}  // namespace skua::bindings
