#pragma once

#include <string>
#include <vector>

namespace skua::pmix {

// The host of each of a job's ranks. Consecutive ranks on one host take the room of one.
class HostMap {
 public:
  static std::string encode(const std::vector<std::string>& names, const std::vector<int>& host_of_rank);
  explicit HostMap(std::string_view encoded);

  const std::string& host_of(int rank) const;

 private:
  struct Run {
    int first_rank;
    int host;
  };

  std::vector<std::string> names_;
  std::vector<Run> runs_;
};

}  // namespace skua::pmix
