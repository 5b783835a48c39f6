#pragma once

#include <string>

#include "mpi/core/communicator.hpp"
#include "transport/processes.hpp"

// Makes an intercommunicator of two groups, which may come from different jobs. Each calls its roll, their
// leaders trade the rolls by any means and share the other's, and then all members link.
namespace skua::comm {

// Bytes that introduce a group to another, for one occasion.
using Roll = std::string;

// Counts as a collective call on `local`.
Roll call_roll(Communicator& local);
std::vector<transport::Card> cards_of(const Roll& roll);
Ref<Communicator> link(Communicator& local, const Roll& ours, const Roll& theirs);

// Broadcasts bytes whose number only the root knows.
void share_text(std::string& text, int root, Communicator& comm);

}  // namespace skua::comm
