#pragma once

#include "pmix/client/job.hpp"

// A rank's part in explaining a job that hangs or crashes. mpirun's is pmix/launcher/head/inquiry.hpp.
namespace skua::diagnosis {

// Whenever MPI starts: before this process waits for any other, and once it can communicate.
void prepare(const pmix::Job& job);
void start();
// When its last user has ended it.
void leave();

// From now on this process never counts as blocked, since stores that nobody counts may end its waits.
void expect_unseen_stores();

}  // namespace skua::diagnosis
