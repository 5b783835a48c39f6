#pragma once

#include "mpi/core/request.hpp"

// mpirun --check: where the rest of the library tells it what an Observer cannot see. collectives.hpp has
// more.
namespace skua::check {

[[gnu::visibility("hidden")]] inline bool is_on = false;

// Reads the parameters. Called once, before the first message.
void start();
// Just before MPI_Finalize's barrier.
void finalize(Communicator& world);
// Before the world or a session ends.
void leave();

// The program has got, or has freed, a handle. The noun names its class.
void handle_made(const char* noun, HandleIndex index);
void handle_freed(const char* noun, HandleIndex index);
// The program frees a communicator.
void forget(const Communicator& comm);

[[gnu::cold]] void start_checked(Request& request);
inline void start_request(Request& request) { is_on ? start_checked(request) : request.start(); }
// The program learns that a request is complete, and `ends` it unless it only asked for its status.
void request_complete(const Request& request, bool ends);
[[gnu::cold]] void request_freed(const Request& request);

}  // namespace skua::check
