#pragma once

#include <functional>
#include <string>

#include "mpi/core/communicator.hpp"

namespace skua::comm {

// Collective over one group: its leader gives the other group's leader a text, and all members get theirs.
using Trade = std::function<std::string(const std::string& ours)>;

// Makes an intercommunicator of two groups, which may come from different jobs. Both call this, and it trades
// once or twice.
Ref<Communicator> link(Communicator& local, const Trade& trade);

// Throws if a process is in both.
void check_disjoint(const Group& local, const Group& remote);

}  // namespace skua::comm
