#include "cases.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

struct Family {
  const char* name;
  const Cases& cases;
};

// The job's cases come first, so that its memory is measured before other cases add to it.
const Family families[] = {
    {"job", job_cases},
    {"machine", floor_cases},
    {"point-to-point", point_to_point_cases},
    {"collectives", collective_cases},
    {"communicators", communicator_cases},
    {"neighbourhood", neighbourhood_cases},
    {"partitioned", partitioned_cases},
    {"threads", thread_cases},
    {"one-sided", one_sided_cases},
    {"files", file_cases},
};

bool is_headline(const Case& candidate) {
  constexpr std::string_view names[] = {"pingpong", "stream", "barrier", "bcast", "allreduce"};
  return std::ranges::count(names, candidate.name) > 0;
}

std::vector<Case> matching(const std::vector<std::string>& names) {
  std::vector<Case> found;
  for (const Family& family : families) {
    for (const Case& candidate : family.cases) {
      const auto selects = [&](const std::string& name) {
        return name == "all" || name == family.name || name == candidate.name ||
               (name == "headline" && is_headline(candidate));
      };
      if (std::ranges::any_of(names, selects)) found.push_back(candidate);
    }
  }
  return found;
}

}  // namespace

std::vector<Case> select_cases(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (matching({name}).empty()) {
      throw std::invalid_argument("unknown case '" + name + "'; --list lists the cases");
    }
  }
  return matching(names);
}

bool all_need_threads(const std::vector<Case>& cases) {
  return std::ranges::all_of(
      cases, [](const Case& each) { return std::ranges::count(thread_cases, each.run, &Case::run) > 0; });
}

void print_cases() {
  for (const Family& family : families) {
    std::printf("%s\n", family.name);
    for (const Case& each : family.cases) {
      std::printf("  %c %-22s %s\n", is_headline(each) ? '*' : ' ', each.name, each.description);
    }
  }
  std::printf("* is in the headline set\n");
}

}  // namespace bench
