#pragma once

#include "mpi/core/request.hpp"

// User-level failure mitigation: what a program calls to go on after a process has failed. All of it works on
// a revoked communicator and on an intercommunicator.
namespace skua::ft {

void revoke(Communicator& comm);
bool is_revoked(Communicator& comm);

// The members that this process knows to have failed, oldest first.
Ref<Group> failed(Communicator& comm);
// Acknowledges the first `count` of those. Returns how many have been acknowledged in all.
int acknowledge(Communicator& comm, int count);
Ref<Group> acknowledged(Communicator& comm);

// Makes `flag` the bitwise AND over the survivors, or over those of the other group. All of them then fail
// alike if any had not acknowledged a failure.
Request& iagree(Communicator& comm, int& flag);
// `shrunk` is set at once, and is a communicator of the survivors when the request is complete.
Request& ishrink(Communicator& comm, Ref<Communicator>& shrunk);
// Makes either of them a blocking call.
void finish(Request& request);

// For a job that tolerates failures, whenever this process enters MPI. Until then a death ends the job.
void start();
// Returns once each member has come here or ended.
void await_survivors(Communicator& comm);

}  // namespace skua::ft
