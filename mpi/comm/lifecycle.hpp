#pragma once

#include "mpi/core/runtime.hpp"
#include "mpi/core/session.hpp"

// The start and end of the world model and of sessions.
namespace skua::comm {

// MPI_Init_thread. Every level is provided as asked. Throws if it has been called before.
void initialize(ThreadLevel level);
// MPI_Finalize.
void finalize();

bool is_initialized();
bool is_finalized();
// MPI_THREAD_MULTIPLE if there are only sessions.
ThreadLevel thread_level();
bool is_main_thread();

Ref<Session> begin_session(const Info& hints, Errhandler& errhandler);
// The caller still releases its reference.
void end_session(Session& session);

// For another interface on the same runtime, such as OpenSHMEM.
void begin_use(bool multithreaded);
void end_use();

}  // namespace skua::comm
