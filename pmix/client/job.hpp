#pragma once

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
  bool is_from_mpirun = false;
};

// Connects to the launcher, or makes a job of one rank if there is none. Throws if the process was started
// by a launcher that it cannot join.
const Job& join();

// The name that the launcher has for a rank's node.
std::string host_of(int rank);

// What a rank posts before a barrier, any other can fetch after it. Unless that barrier `spreads` all that
// has been posted to every node, a fetch asks the poster's node, and finds only the first thing that it
// posted.
void post(const char* key, std::string bytes);
void barrier(bool spreads);
std::string fetch(int rank, const char* key);
// What each of this node's ranks has posted, in the order of local_ranks. This rank's own may be left empty.
// All of them must call it.
std::vector<std::string> fetch_from_node(const char* key);
// True also if an earlier process of this rank has.
bool has_posted(const char* key);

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
