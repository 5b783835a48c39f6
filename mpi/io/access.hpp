#pragma once

#include "mpi/io/file.hpp"

// Reading and writing, in all of MPI's forms.
namespace skua::io {

struct Operation {
  Direction direction;
  Buffer buffer;
  Pointer pointer;
  // In etypes, for Pointer::none.
  Offset offset = 0;
};

Status transfer(File& file, const Operation& operation);
// The data moves during the call, and the request tells how that went.
Request& start_transfer(File& file, const Operation& operation);

// The collective forms. All ranks fail if one does.
Status transfer_all(File& file, const Operation& operation);
// Waits for other ranks only with Pointer::ordered.
Request& start_transfer_all(File& file, const Operation& operation);
void begin_split(File& file, const Operation& operation);
Status end_split(File& file, Direction direction, Pointer pointer);

}  // namespace skua::io
