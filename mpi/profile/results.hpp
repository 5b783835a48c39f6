#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "mpi/profile/counters.hpp"

// What has been measured on one rank, or on many. Times are in nanoseconds.
namespace skua::profile {

inline constexpr std::size_t most_sites = 4096;
inline constexpr std::size_t most_communicators = 64;
inline constexpr int most_map_side = 256;
inline constexpr std::size_t most_pairs = 20;

struct Volume {
  void operator+=(const Volume& other) {
    messages += other.messages;
    bytes += other.bytes;
  }

  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct Cost {
  void operator+=(const Cost& other);

  std::uint64_t calls = 0;
  std::uint64_t time = 0;
  std::uint64_t bytes = 0;
  std::uint64_t longest_call = 0;
  // The rank that has spent the most here.
  std::uint64_t worst_time = 0;
  std::int64_t worst_rank = 0;
};

// What a cost is charged to: a function, a function at an offset in a module, or a communicator of a size.
struct Account {
  auto operator<=>(const Account&) const = default;

  std::string name;
  std::string module;
  std::uint64_t number = 0;
};

using Costs = std::map<Account, Cost>;
std::vector<const Costs::value_type*> costliest_first(const Costs& costs);

enum class Activity : std::uint8_t { waiting, collective, other };

struct RankFigures {
  std::uint64_t in_mpi() const { return activities[0] + activities[1] + activities[2]; }
  std::uint64_t outside() const { return elapsed - in_mpi(); }
  std::uint64_t in(Activity activity) const { return activities.at(static_cast<std::size_t>(activity)); }

  std::int64_t rank = 0;
  // By the calendar.
  std::uint64_t began = 0;
  std::uint64_t elapsed = 0;
  std::array<std::uint64_t, 3> activities{};
  std::uint64_t cpu_time = 0;
  std::uint64_t peak_memory = 0;
  Volume sent;
  HardwareCounts counts;
};

struct Pair {
  int from = 0;
  int to = 0;
  Volume volume;
};

enum class Path : std::uint8_t {
  host_within_node,
  host_between_nodes,
  from_device,
  device_ipc,
  device_download,
  device_upload,
  device_network,
  network,
  eager,
  rendezvous
};
inline constexpr std::array path_names = {"Sent from host memory, within a node",
                                          "Sent from host memory, between nodes",
                                          "Sent from GPU memory",
                                          "GPU: copied by IPC",
                                          "GPU: staged to the host",
                                          "GPU: staged from the host",
                                          "GPU: direct on the network",
                                          "Library: given to the network",
                                          "Library: eager messages",
                                          "Library: rendezvous messages"};

// Class 0 is the empty message, and class n has from 2^(n-1) to 2^n - 1 bytes.
using SizeClasses = std::array<Volume, 65>;

struct Totals {
  std::uint64_t& operator[](Path path) { return path_bytes.at(static_cast<std::size_t>(path)); }

  SizeClasses message_sizes;
  SizeClasses collective_sizes;
  std::array<std::uint64_t, path_names.size()> path_bytes{};
};

struct Results {
  std::string encode() const;
  // Adds the encoded results of higher ranks.
  void merge(std::string_view encoded);
  void keep_heaviest_pairs();

  Costs functions;
  Costs sites;
  Costs communicators;
  Totals totals;
  std::vector<RankFigures> ranks;
  // For each of `ranks`.
  std::vector<std::string> hosts;
  // From one block of ranks to another. Those with no traffic are left out.
  std::map<std::pair<int, int>, Volume> cells;
  std::vector<Pair> pairs;
};

// How many ranks share a row and a column of the heat map.
constexpr int ranks_per_block(int job_size) { return (job_size + most_map_side - 1) / most_map_side; }

// One rank's calls in the order in which they ended.
struct Timeline {
  struct Event {
    // Since the rank began.
    std::uint64_t start;
    std::uint64_t duration;
    std::uint64_t bytes;
    std::uint32_t site;
    std::int32_t thread;
  };

  std::string encode() const;
  static Timeline decode(std::string_view encoded);

  std::vector<Account> sites;
  std::vector<Event> events;
  std::uint64_t left_out = 0;
};

}  // namespace skua::profile
