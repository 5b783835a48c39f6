#include "pmix/launcher/head/view.hpp"

#include <algorithm>
#include <span>

#include "mpi/base/parsing.hpp"
#include "mpi/base/symbols.hpp"
#include "mpi/base/text.hpp"

namespace skua::launcher {
namespace {

// Past this many lines that differ only in their numbers, the first few stand for all.
constexpr std::size_t most_variants = 8;
constexpr std::size_t variants_shown = 3;

struct Group {
  std::string text;
  std::vector<int> ranks;
};

// Such as "ranks 0-3, 7", of rising ranks.
std::string name_ranks(const Layout& layout, std::span<const int> ranks) {
  constexpr int most_runs = 12;
  if (ranks.size() == 1) return layout.rank_text(ranks[0]);
  std::string text = "ranks ";
  for (int runs = 0; !ranks.empty(); ++runs) {
    if (runs == most_runs) return concat(text, " and ", ranks.size(), " more");
    std::size_t length = 1;
    while (length < ranks.size() && ranks[length] == ranks[length - 1] + 1) ++length;
    text += concat(runs == 0 ? "" : ", ", ranks[0], length == 1 ? "" : concat('-', ranks[length - 1]));
    ranks = ranks.subspan(length);
  }
  return text;
}

// Without the numbers that stand as words, such as peers and tags. Source lines stay.
std::string pattern_of(std::string_view text) {
  std::string pattern;
  for (const char character : text) {
    if (character < '0' || character > '9' || !pattern.ends_with(' ')) pattern += character;
  }
  return pattern;
}

// In the order of their first ranks.
std::vector<Group> group_lines(const std::vector<std::string>& texts) {
  std::vector<Group> groups;
  std::map<std::string, std::size_t> places;
  for (int rank = 0; rank < std::ssize(texts); ++rank) {
    for (const std::string& line : split(texts[rank], "\n")) {
      const auto [entry, is_new] = places.try_emplace(line, groups.size());
      if (is_new) groups.push_back({line});
      groups[entry->second].ranks.push_back(rank);
    }
  }
  return groups;
}

std::vector<Group> shorten(const std::vector<Group>& groups) {
  struct Family {
    std::size_t variants = 0;
    std::size_t seen = 0;
    std::size_t place_of_rest = 0;
  };
  std::map<std::string, Family> families;
  for (const Group& group : groups) ++families[pattern_of(group.text)].variants;
  std::vector<Group> shown;
  for (const Group& group : groups) {
    Family& family = families[pattern_of(group.text)];
    if (family.variants <= most_variants || ++family.seen <= variants_shown) {
      shown.push_back(group);
      if (family.seen != variants_shown) continue;
      family.place_of_rest = shown.size();
      shown.push_back({"the same, with other peers, tags or sizes"});
    } else {
      std::vector<int>& rest = shown[family.place_of_rest].ranks;
      rest.insert(rest.end(), group.ranks.begin(), group.ranks.end());
    }
  }
  for (Group& group : shown) {
    std::ranges::sort(group.ranks);
    group.ranks.erase(std::ranges::unique(group.ranks).begin(), group.ranks.end());
  }
  return shown;
}

}  // namespace

std::string fold_views(const std::map<int, Job>& jobs, const std::vector<RankView>& views) {
  if (std::ranges::all_of(views, [](const RankView& view) { return view.text.empty(); })) return "";
  std::string text;
  for (const auto& [number, job] : jobs) {
    if (job.stage < Job::Stage::starting) continue;
    std::vector<std::string> texts;
    texts.reserve(job.layout.size());
    for (int rank = 0; rank < job.layout.size(); ++rank)
      texts.emplace_back(job.roster.value().has_exited(rank) ? "exited" : "no answer from the host");
    for (const RankView& view : views) {
      if (view.job == number) texts.at(view.rank) = view.text.empty() ? "before MPI_Init" : view.text;
    }
    const std::string owner = jobs.size() > 1 ? concat(" of '", job.program(), "' (job ", number, ')') : "";
    for (const Group& group : shorten(group_lines(texts)))
      text += concat("\n  ", name_ranks(job.layout, group.ranks), owner, ": ", group.text);
  }
  return text;
}

std::string present_crash(const std::string& report) {
  std::string text;
  for (const std::string& line : split(report, "\n")) {
    text += line.starts_with('#') ? "\n   " : "\n ";
    for (const std::string& word : split(line, " ")) text += ' ' + demangled(word);
  }
  return text;
}

}  // namespace skua::launcher
