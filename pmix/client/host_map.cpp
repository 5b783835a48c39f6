#include "pmix/client/host_map.hpp"

#include <algorithm>

#include "mpi/base/bundle.hpp"

namespace skua::pmix {

std::string HostMap::encode(const std::vector<std::string>& names, const std::vector<int>& host_of_rank) {
  std::string runs;
  for (int rank = 0; rank < std::ssize(host_of_rank); ++rank) {
    if (rank == 0 || host_of_rank[rank] != host_of_rank[rank - 1])
      runs += bytes_of(Run{rank, host_of_rank[rank]});
  }
  return bundle({bundle(names), runs});
}

HostMap::HostMap(std::string_view encoded) {
  const std::vector<std::string> parts = unbundle(encoded);
  if (parts.size() != 2) fail_on_foreign_bytes();
  names_ = unbundle(parts[0]);
  for (std::string_view runs = parts[1]; !runs.empty();) runs_.push_back(take<Run>(runs));
}

const std::string& HostMap::host_of(int rank) const {
  const auto after = std::ranges::upper_bound(runs_, rank, {}, &Run::first_rank);
  return names_.at(runs_.at(after - runs_.begin() - 1).host);
}

}  // namespace skua::pmix
