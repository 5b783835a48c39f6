#pragma once

#include <string>

#include "mpi/core/stall.hpp"

namespace skua::diagnosis {

// Such as "MPI_Recv at solver.c:12 waits for a message from rank 1 with tag 7 on MPI_COMM_WORLD". It looks at
// this thread's stack, and is slow.
std::string describe(const Stall& stall);

// Whether the program itself could end the wait, by completing a generalized request.
bool is_for_program(const Awaited& awaited);

}  // namespace skua::diagnosis
