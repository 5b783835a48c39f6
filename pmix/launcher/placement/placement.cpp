#include "pmix/launcher/placement/placement.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::launcher {
namespace {

constexpr int most_cpus = 1 << 16;

struct LevelName {
  std::string_view name;
  Level level;
};

constexpr auto level_names = std::to_array<LevelName>({
    {"hwthread", Level::hwthread},
    {"thread", Level::hwthread},
    {"rr", Level::hwthread},
    {"core", Level::core},
    {"l1cache", Level::l1cache},
    {"l2cache", Level::l2cache},
    {"l3cache", Level::l3cache},
    {"numa", Level::numa},
    {"socket", Level::package},
    {"package", Level::package},
    {"node", Level::node},
    {"slot", Level::node},
    {"seq", Level::node},
    {"board", Level::node},
    {"machine", Level::node},
});

// These permit what is always permitted, or ask for what is always done.
constexpr auto idle_modifiers = std::to_array<std::string_view>(
    {"oversubscribe", "nooversubscribe", "overload-allowed", "overload", "no-overload", "if-supported",
     "corecpus", "inherit", "noinherit", "ordered"});

Level parse_level(std::string_view name) {
  const auto found = std::ranges::find(level_names, name, &LevelName::name);
  if (found != level_names.end()) return found->level;
  fail(ErrorClass::arg, "'", name,
       "' is not one of hwthread, core, l1cache, l2cache, l3cache, numa, socket, node");
}

void read_modifiers(Placement& placement, std::span<const std::string> modifiers) {
  for (const std::string& modifier : modifiers) {
    if (modifier.starts_with("pe=")) {
      placement.cpus_per_rank = parse_count("PE", modifier.substr(3));
    } else if (modifier == "span") {
      placement.round_hosts = true;
    } else if (modifier == "hwtcpus") {
      placement.hwthreads_as_cpus = true;
    } else if (std::ranges::count(idle_modifiers, modifier) == 0) {
      fail(ErrorClass::arg, "'", modifier, "' is not a modifier such as PE=2, HWTCPUS or OVERSUBSCRIBE");
    }
  }
}

void check_cpu_count(std::size_t count) {
  if (count > most_cpus) fail(ErrorClass::arg, "a list has more than ", most_cpus, " CPUs");
}

// Hydra's "0+1,2+3": commas part ranks, and plus signs join the CPUs of one.
std::vector<CpuSet> parse_user_binding(std::string_view text) {
  std::vector<CpuSet> ranks;
  std::size_t count = 0;
  for (std::string& cpus : split(text, ",")) {
    std::ranges::replace(cpus, '+', ',');
    count += ranks.emplace_back(parse_number_list(cpus)).size();
    check_cpu_count(count);
  }
  if (ranks.empty()) fail(ErrorClass::arg, "expected CPU numbers, as in user:0,1");
  return ranks;
}

std::vector<std::string> words_of(std::string_view value) {
  std::vector<std::string> words = split(lower_case(value), ":,");
  if (words.empty()) fail(ErrorClass::arg, "expected a level such as core or socket");
  return words;
}

}  // namespace

int parse_count(std::string_view what, std::string_view text) {
  return static_cast<int>(parse_integer(what, trim(text), 1, most_ranks));
}

std::vector<int> parse_number_list(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string_view range : split(text, ",")) {
    const std::size_t dash = range.find('-');
    const auto first = parse_integer("a CPU number", range.substr(0, dash), 0, most_cpus);
    const auto last = dash == std::string_view::npos
                          ? first
                          : parse_integer("the end of a range", range.substr(dash + 1), first, most_cpus);
    for (auto number = first; number <= last; ++number) numbers.push_back(static_cast<int>(number));
    check_cpu_count(numbers.size());
  }
  if (numbers.empty()) fail(ErrorClass::arg, "expected numbers such as 0-2,5, not '", text, "'");
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

void read_map_by(Placement& placement, std::string_view value) {
  const std::vector<std::string> words = words_of(value);
  std::span<const std::string> rest = words;
  if (words[0] == "ppr") {
    if (words.size() < 3) fail(ErrorClass::arg, "expected ppr:COUNT:LEVEL, not '", value, "'");
    placement.ranks_per_object = parse_count("ppr", words[1]);
    rest = rest.subspan(2);
  }
  placement.round_hosts = words[0] == "node";
  if (!value.starts_with(':')) {
    placement.map_by = parse_level(rest.front());
    rest = rest.subspan(1);
  }
  read_modifiers(placement, rest);
}

void read_bind_to(Placement& placement, std::string_view value) {
  const std::vector<std::string> words = words_of(value);
  std::span<const std::string> rest = std::span(words).subspan(1);
  placement.unbound = words[0] == "none";
  if (words[0] == "user") {
    placement.given_cpus = parse_user_binding(value.substr(words[0].size() + (rest.empty() ? 0 : 1)));
    return;
  }
  if (!placement.unbound) placement.bind_to = parse_level(words[0]);
  // Hydra's "core:4".
  if (placement.bind_to <= Level::core && !rest.empty() && parse_integer(rest.front())) {
    placement.cpus_per_rank = parse_count("the number of CPUs", rest.front());
    rest = rest.subspan(1);
  }
  read_modifiers(placement, rest);
}

}  // namespace skua::launcher
