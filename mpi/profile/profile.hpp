#pragma once

#include <cstddef>

namespace skua {
class Communicator;
class Request;
struct Buffer;
}  // namespace skua

namespace skua::coll {
class Blocks;
}

// mpirun --profile: where the rest of the library tells it what an Observer cannot see.
namespace skua::profile {

[[gnu::visibility("hidden")]] inline bool is_on = false;

// Before the ranks first meet, so that none gets past MPI_Init if the report could not be written.
void check_folder();
// Reads the parameters. Called once, before the first message.
void start();
// Collective. Rank 0 writes the report.
void finalize(const Communicator& world);
// The last session ends in a process that has not called MPI_Init.
void leave_without_world();

// The rest is called if is_on, during the program's call.

// This rank's own block or vector in a collective.
[[gnu::cold]] void contribute(const Buffer& data);
// What this rank sends to each of the others in an all-to-all.
[[gnu::cold]] void distribute(const coll::Blocks& blocks, const Communicator& comm);
// A persistent request has been started.
[[gnu::cold]] void restart(const Request& request);

}  // namespace skua::profile
