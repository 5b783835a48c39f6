#include "mpi/bindings/kinds/communicators.hpp"

namespace skua::bindings {

void fail_rank(ErrorClass error_class, Argument<int> rank, const Communicator& comm) {
  fail(error_class, rank.name, " is ", rank.value, ", but the ",
       comm.is_inter() ? "remote group" : "communicator", " has ranks 0 to ", comm.remote_size() - 1);
}

void fail_tag(Argument<int> tag) {
  fail(ErrorClass::tag, tag.name, " is ", tag.value, ", but tags go from 0 to ", Communicator::max_tag);
}

Errhandler& handler_for(Errhandler::Kind kind, Errhandler& handler) {
  if (handler.kind() != Errhandler::Kind::any && handler.kind() != kind) {
    fail(ErrorClass::arg, "errhandler was created for another kind of object");
  }
  return handler;
}

}  // namespace skua::bindings
