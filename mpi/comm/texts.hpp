#pragma once

#include <string>
#include <vector>

#include "mpi/core/communicator.hpp"

// Collectives on bytes whose number only their sender knows.
namespace skua::comm {

void share_text(std::string& text, int root, Communicator& comm);
// Each rank's, by rank.
std::vector<std::string> gather_texts(std::string_view own, Communicator& comm);

}  // namespace skua::comm
