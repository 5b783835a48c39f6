#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "pmix/client/services.hpp"
#include "pmix/launcher/placement/topology.hpp"

namespace skua::launcher {

using pmix::most_ranks;
inline constexpr int most_hosts = 1 << 16;

// Where the user wants the ranks of one node. With nothing set, they share its CPUs evenly.
struct Placement {
  // Ranks go round the objects of this level or, with ranks_per_object, fill one after the other.
  Level map_by = Level::node;
  int ranks_per_object = 0;
  int cpus_per_rank = 0;
  std::optional<Level> bind_to;
  bool unbound = false;
  // Whether a CPU in cpus_per_rank and in slot lists is a hardware thread and not a core.
  bool hwthreads_as_cpus = false;
  // A slot list that the whole job keeps to.
  std::string allowed_slots;
  // Each rank's CPUs outright, reused from the start if there are more ranks.
  std::vector<CpuSet> given_cpus;
  // Whether ranks go round the hosts, and do not fill one after the other.
  bool round_hosts = false;

  bool names_a_cache() const {
    const auto is_cache = [](Level level) { return level >= Level::l1cache && level <= Level::l3cache; };
    return is_cache(map_by) || is_cache(bind_to.value_or(map_by));
  }

  auto fields() {
    return std::tie(map_by, ranks_per_object, cpus_per_rank, bind_to, unbound, hwthreads_as_cpus,
                    allowed_slots, given_cpus);
  }
};

// A count of ranks or CPUs, named `what` in the error for a bad one.
int parse_count(std::string_view what, std::string_view text);

// Reads "0-2,5".
std::vector<int> parse_number_list(std::string_view text);

// Read the values of --map-by and --bind-to, in Open MPI's and Hydra's forms.
void read_map_by(Placement& placement, std::string_view value);
void read_bind_to(Placement& placement, std::string_view value);

}  // namespace skua::launcher
