#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skua::pmix {

// This process's place in its job, as the launcher tells it.
struct Job {
  // Unique among the jobs that can ever meet.
  std::string name;
  int rank = 0;
  int size = 1;
  // The ranks on this node, in rising order, this one included.
  std::vector<int> local_ranks;
  int universe_size = 1;
  int app_number = 0;
};

// Connects to the launcher, or makes a job of one rank if there is none. Throws if the process was started
// by a launcher that it cannot join.
const Job& join();

// Every rank of the job gives a card; each gets all cards, by rank.
std::vector<std::vector<std::byte>> exchange(std::span<const std::byte> card);

// False for a singleton that has not needed one, and after leave().
bool has_launcher();
// Starts an mpirun for a singleton that has none.
void require_launcher();

// Tells the launcher that this rank ends in good order. Not collective.
void leave();

// Starts the reason of an abort that another job's failure has caused.
inline constexpr std::string_view connected_job_failed = "a connected job has failed";

// Ends the whole job with `status`. Works before join() and after leave() too.
[[noreturn]] void abort_job(int status, std::string_view reason);

}  // namespace skua::pmix
