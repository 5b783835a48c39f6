#pragma once

#include <functional>

#include "pmix/launcher/request.hpp"

namespace skua::launcher {

// Which host runs each rank of a job. The hosts are numbered in the order of their first ranks.
struct Layout {
  // Only mpirun has these.
  std::vector<Host> hosts;
  std::vector<std::string> host_names;
  std::vector<int> host_of_rank;
  // For each program, the rank after its last.
  std::vector<int> app_ends;
  // For each rank, if there is a rankfile.
  std::vector<Pin> pins;
  int universe_size = 0;

  int size() const { return static_cast<int>(host_of_rank.size()); }
  int app_of(int rank) const;
  // "rank 3", or "rank 3 on b" unless all run on mpirun's host.
  std::string rank_text(int rank) const;

  auto fields() { return std::tie(host_names, host_of_rank, app_ends, pins, universe_size); }
};

// How many ranks fill a host.
using Capacity = std::function<int(const Host&)>;

// The hosts whose capacity lay_out() will ask for.
std::vector<Host> hosts_to_survey(const JobRequest& request);

// Where a program may run, with no count left open.
std::vector<Host> slots_for(const JobRequest& request, const AppRequest& app, const Capacity& capacity);

// Counts the ranks and deals them to the slots, starting over when those run out.
Layout lay_out(const JobRequest& request, const Capacity& capacity);

}  // namespace skua::launcher
