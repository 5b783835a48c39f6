#pragma once

#include "mpi/profile/places.hpp"

// The results of a whole job, as text.
namespace skua::profile {

struct Report {
  std::string program;
  int job_size = 0;
  Results results;
  PlaceNames places;
};

// For a terminal.
std::string summary(const Report& report);
// Whole sentences on imbalance, and on what could not be measured.
std::vector<std::string> findings(const Report& report);
std::string communicator_name(const Account& account);

// HTML that needs no other file.
std::string page(const Report& report);

// A timeline in Chrome's trace format is its start, the events of each of the report's ranks, and its end.
std::string trace_start(const Report& report);
std::string trace_events(const Report& report, std::size_t rank_index, const Timeline& timeline);
inline constexpr std::string_view trace_end = "\n]}\n";

}  // namespace skua::profile
