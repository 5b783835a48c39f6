#pragma once

#include <string>
#include <vector>

#include "transport/processes.hpp"

// How the ranks of a job learn of one another through the launcher, at a cost that has no all-pairs term.
namespace skua::transport {

struct Introduction {
  Card card;
  std::string network_address;
};

// Collective over the job. Returns the introductions of this node's ranks, by local rank.
std::vector<Introduction> introduce(const pmix::Job& job, int lanes);

// Asks the node of any other rank. The card is as that rank wrote it, before the job agreed on its lanes.
Introduction ask_about(int rank);

}  // namespace skua::transport
