#include "pmix/launcher/placement/allocation.hpp"

#include <algorithm>
#include <utility>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/placement/placement.hpp"

namespace skua::launcher {
namespace {

using Names = std::vector<std::string>;

void check_count(std::size_t count) {
  if (count > most_hosts) fail(ErrorClass::arg, "there are more than ", most_hosts, " nodes");
}

// Reads "01-03,7". The first number of a range sets its width.
Names expand_ranges(std::string_view text) {
  Names numbers;
  for (const std::string& range : split(text, ",")) {
    const std::string low = range.substr(0, range.find('-'));
    const std::int64_t first = parse_integer("a node's number", low, 0, INT64_MAX - 1);
    const std::int64_t last = low == range ? first
                                           : parse_integer("the end of a range", range.substr(low.size() + 1),
                                                           first, INT64_MAX - 1);
    for (std::int64_t number = first; number <= last; ++number) {
      const std::string digits = concat(number);
      numbers.push_back(std::string(low.size() - std::min(low.size(), digits.size()), '0') + digits);
      check_count(numbers.size());
    }
  }
  return numbers;
}

// Reads "rack[1-2]node[1-8]".
Names expand_pattern(std::string_view pattern) {
  Names names = {""};
  while (!pattern.empty()) {
    const bool is_range = pattern.starts_with('[');
    const std::size_t end = pattern.find(is_range ? ']' : '[');
    if (is_range && end == std::string_view::npos) fail(ErrorClass::arg, "a bracket is not closed");
    const Names endings =
        is_range ? expand_ranges(pattern.substr(1, end - 1)) : Names{std::string(pattern.substr(0, end))};
    pattern.remove_prefix(is_range ? end + 1 : std::min(end, pattern.size()));
    check_count(names.size() * endings.size());
    for (const std::string& start : std::exchange(names, {})) {
      for (const std::string& ending : endings) check_host_name(names.emplace_back(start + ending));
    }
  }
  return names;
}

// Reads "4(x2),1".
std::vector<int> expand_counts(const std::string& variable, const Environment& environment) {
  std::vector<int> counts;
  for (const std::string& run : split(value_in(environment, variable), ",")) {
    const Names parts = split(run, "(x)");
    const int repeats = parts.size() > 1 ? parse_count(variable, parts[1]) : 1;
    counts.insert(counts.end(), repeats, parse_count(variable, parts.empty() ? run : parts[0]));
    check_count(counts.size());
  }
  return counts;
}

}  // namespace

std::vector<std::string> expand_node_list(std::string_view text) {
  Names names;
  while (!text.empty()) {
    std::size_t end = 0;
    for (bool in_brackets = false; end < text.size() && (in_brackets || text[end] != ','); ++end)
      in_brackets = text[end] == '[' || (in_brackets && text[end] != ']');
    if (end > 0) std::ranges::move(expand_pattern(text.substr(0, end)), std::back_inserter(names));
    check_count(names.size());
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return names;
}

std::vector<Host> slurm_allocation(const Environment& environment) try {
  if (value_in(environment, "SLURM_JOB_ID").empty()) return {};
  const Names names = expand_node_list(value_in(environment, "SLURM_JOB_NODELIST"));
  std::vector<int> counts = expand_counts("SLURM_TASKS_PER_NODE", environment);
  // Inside a step, that variable tells of the step's nodes alone.
  if (counts.size() != names.size()) counts = expand_counts("SLURM_JOB_CPUS_PER_NODE", environment);
  counts.resize(names.size());
  std::vector<Host> hosts;
  hosts.reserve(names.size());
  for (const std::string& name : names) hosts.push_back({name, counts[hosts.size()]});
  return hosts;
} catch (const Error& error) {
  fail(error.error_class(), "cannot read Slurm's allocation '", value_in(environment, "SLURM_JOB_NODELIST"),
       "': ", error.what());
}

}  // namespace skua::launcher
