#pragma once

#include <functional>

#include "mpi/core/communicator.hpp"
#include "mpi/dynamic/line.hpp"

// How a group meets another: its root does the blocking work, while all ranks go on making progress.
namespace skua::dynamic {

// Runs `work`, which may block but must touch no MPI object that needs a lock, on another thread. This one
// makes progress meanwhile, and then throws what `work` has thrown.
void with_progress(const std::function<void()>& work);

// Runs `work` at the root alone, and gives all ranks its result or its error.
std::string on_behalf_of(Communicator& comm, int root, const std::function<std::string()>& work);

// Links `local` to another group. At the root, `reach` gives a line to that group's root.
Ref<Communicator> meet(Communicator& local, int root, const std::function<std::unique_ptr<Line>()>& reach);

}  // namespace skua::dynamic
