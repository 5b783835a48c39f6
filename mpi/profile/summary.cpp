#include <algorithm>
#include <cmath>
#include <cstdarg>
#include <cstdio>

#include "mpi/base/text.hpp"
#include "mpi/profile/report.hpp"

namespace skua::profile {
namespace {

constexpr std::size_t most_rows = 8;

[[gnu::format(printf, 1, 2)]] std::string print(const char* format, ...) {
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

double seconds(std::uint64_t time) { return static_cast<double>(time) / 1e9; }

double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string size_text(std::uint64_t bytes) {
  const int power = bytes == 0 ? 0 : std::ilogb(bytes) / 10;
  if (power == 0) return concat(bytes, " B");
  return print("%.4g %ciB", std::ldexp(bytes, -10 * power), "KMGTPE"[power - 1]);
}

// A name from the program must not steer the terminal.
std::string printable(std::string text) {
  std::replace_if(text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

template <class Figure>
std::uint64_t sum(const Results& results, Figure figure) {
  std::uint64_t total = 0;
  for (const RankFigures& rank : results.ranks) total += figure(rank);
  return total;
}

std::uint64_t time_in_mpi(const RankFigures& rank) { return rank.in_mpi(); }
bool works_less(const RankFigures& a, const RankFigures& b) { return a.outside() < b.outside(); }

std::string cost_table(const Report& report, const Costs& costs, bool with_places) {
  const std::uint64_t total = sum(report.results, time_in_mpi);
  std::string text = print("\n%10s %7s %11s %10s  %s\n", "Seconds", "Of MPI", "Calls", "Data",
                           with_places ? "Call site" : "Function");
  auto rows = costliest_first(costs);
  rows.resize(std::min(rows.size(), most_rows));
  for (const auto* row : rows) {
    const auto& [account, cost] = *row;
    std::string name = account.name;
    if (with_places) name += " at " + report.places.at(account).substr(0, 100);
    text += print("%10.4f %6.1f%% %11lu %10s  %s\n", seconds(cost.time), percent(cost.time, total),
                  cost.calls, cost.bytes != 0 ? size_text(cost.bytes).c_str() : "", printable(name).c_str());
  }
  return text;
}

// Of many ranks, those that work the least and the most.
std::string rank_table(std::vector<RankFigures> ranks) {
  const bool is_cut = ranks.size() > most_rows;
  if (is_cut) {
    std::sort(ranks.begin(), ranks.end(), works_less);
    ranks.erase(ranks.begin() + most_rows / 2, ranks.end() - most_rows / 2);
  }
  std::string text = print("\n%10s %10s %11s %10s  %s\n", "Outside", "Waiting", "Collectives", "Other MPI",
                           is_cut ? "Seconds of the least and the most busy ranks" : "Seconds by rank");
  for (const RankFigures& rank : ranks) {
    text += print("%10.4f %10.4f %11.4f %10.4f  rank %ld", seconds(rank.outside()),
                  seconds(rank.in(Activity::waiting)), seconds(rank.in(Activity::collective)),
                  seconds(rank.in(Activity::other)), rank.rank);
    const auto& [cycles, instructions, cache_misses, branch_misses] = rank.counts.values;
    if (cycles > 0 && instructions >= 0)
      text += print(", %.2f instructions a cycle", percent(instructions, cycles) / 100);
    if (cache_misses >= 0) text += concat(", ", cache_misses, " cache misses");
    text += '\n';
  }
  return text;
}

// In steps of a factor of 16, to be short.
std::string size_line(const char* title, const SizeClasses& classes) {
  std::string text;
  std::uint64_t messages = 0;
  for (std::size_t index = 0; index < classes.size(); ++index) {
    messages += classes[index].messages;
    if (index % 4 != 0 || messages == 0) continue;
    text += concat(text.empty() ? title : ", ", messages,
                   index == 0 ? " empty" : " under " + size_text(1ULL << std::min<std::size_t>(index, 63)));
    messages = 0;
  }
  return text.empty() ? text : text + '\n';
}

}  // namespace

std::string communicator_name(const Account& account) {
  if (account.number == 0) return "others";
  return concat(account.name.empty() ? "unnamed" : account.name, " (size ", account.number, ')');
}

std::vector<std::string> findings(const Report& report) {
  const std::vector<RankFigures>& ranks = report.results.ranks;
  std::vector<std::string> lines;
  if (std::ssize(ranks) != report.job_size)
    lines.push_back(concat("Only ", ranks.size(), " of ", report.job_size, " ranks could be reached."));
  if (ranks.size() > 1) {
    const RankFigures& busiest = *std::max_element(ranks.begin(), ranks.end(), works_less);
    const std::uint64_t mean =
        sum(report.results, [](const RankFigures& rank) { return rank.outside(); }) / ranks.size();
    lines.push_back(print("Imbalance is %.1f%%: rank %ld spends %.4f s outside MPI, and the mean is %.4f s.",
                          percent(busiest.outside() - mean, busiest.outside()), busiest.rank,
                          seconds(busiest.outside()), seconds(mean)));
  }
  const auto lacks_counts = [](const RankFigures& rank) {
    return std::count(rank.counts.values.begin(), rank.counts.values.end(), -1) != 0;
  };
  if (const auto first = std::find_if(ranks.begin(), ranks.end(), lacks_counts); first != ranks.end()) {
    lines.push_back(concat("Hardware counters are missing on ",
                           std::count_if(first, ranks.end(), lacks_counts), " of ", ranks.size(),
                           " ranks: ", explain_refusal(static_cast<int>(first->counts.refusal)), '.'));
  }
  return lines;
}

std::string summary(const Report& report) {
  const Results& results = report.results;
  const std::uint64_t elapsed = sum(results, [](const RankFigures& rank) { return rank.elapsed; });
  std::string text =
      concat("Profile of ", printable(report.program), " on ", report.job_size,
             report.job_size == 1 ? " rank" : " ranks",
             print(": %.4f s, %.1f%% of it in MPI\n", seconds(elapsed / results.ranks.size()),
                   percent(sum(results, time_in_mpi), elapsed)),
             cost_table(report, results.functions, false), cost_table(report, results.sites, true),
             rank_table(results.ranks), '\n', size_line("Messages: ", results.totals.message_sizes),
             size_line("Collectives: ", results.totals.collective_sizes));
  for (std::size_t path = 0; path <= static_cast<std::size_t>(Path::device_network); ++path) {
    if (const std::uint64_t bytes = results.totals.path_bytes[path]; bytes != 0)
      text += concat(path_names[path], ": ", size_text(bytes), '\n');
  }
  for (const std::string& line : findings(report)) text += line + '\n';
  return text;
}

}  // namespace skua::profile
