// The two files of a report. Both are JSON at heart: page.html draws the data that it is given.

#include <algorithm>
#include <cstdio>

#include "mpi/base/text.hpp"
#include "mpi/profile/report.hpp"

namespace skua::profile {
namespace {

constexpr std::string_view page_template =
#include "page.inc"
    ;

// With '<' escaped too, no text can end the script element that holds it.
std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    char code[8] = {static_cast<char>(letter)};
    if (letter < ' ' || letter == '"' || letter == '\\' || letter == '<')
      std::snprintf(code, sizeof code, "\\u%04x", letter);
    quoted += code;
  }
  return quoted + '"';
}

template <class Range, class Show>
std::string list(const Range& items, Show show) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ",").append(show(item));
  return '[' + text + ']';
}

std::string row(std::initializer_list<TextPiece> cells) {
  return list(cells, [](const TextPiece& cell) { return cell.text(); });
}

std::string number(const TextPiece& value) { return value.text(); }

template <class Name>
std::string cost_rows(const Costs& costs, Name name_of) {
  return list(costliest_first(costs), [&](const Costs::value_type* entry) {
    const auto& [account, cost] = *entry;
    return row({quote(name_of(account)), cost.calls, cost.time, cost.bytes, cost.longest_call,
                cost.worst_time, cost.worst_rank});
  });
}

std::string rank_rows(const Results& results) {
  return list(results.ranks, [&](const RankFigures& rank) {
    return row({rank.rank, quote(results.hosts.at(&rank - results.ranks.data())), rank.outside(),
                rank.in(Activity::waiting), rank.in(Activity::collective), rank.in(Activity::other),
                rank.cpu_time, rank.peak_memory, rank.sent.bytes, list(rank.counts.values, number)});
  });
}

std::string volume_row(const Volume& volume) { return row({volume.messages, volume.bytes}); }
std::string pair_row(const Pair& pair) {
  return row({pair.from, pair.to, pair.volume.messages, pair.volume.bytes});
}

std::string microseconds(std::uint64_t time) {
  return concat(time / 1000, '.', concat(1000 + time % 1000).substr(1));
}

}  // namespace

std::string page(const Report& report) {
  const Results& results = report.results;
  const auto site_name = [&](const Account& site) {
    return concat(site.name, " at ", report.places.at(site));
  };
  const auto cell_row = [](const auto& cell) {
    return pair_row({cell.first.first, cell.first.second, cell.second});
  };
  const std::pair<const char*, std::string> members[] = {
      {"program", quote(report.program)},
      {"size", number(report.job_size)},
      {"began", number(results.ranks.front().began / 1'000'000)},
      {"findings", list(findings(report), quote)},
      {"functions", cost_rows(results.functions, [](const Account& account) { return account.name; })},
      {"sites", cost_rows(results.sites, site_name)},
      {"communicators", cost_rows(results.communicators, communicator_name)},
      {"ranks", rank_rows(results)},
      {"counters", list(counter_names, quote)},
      {"messageSizes", list(results.totals.message_sizes, volume_row)},
      {"collectiveSizes", list(results.totals.collective_sizes, volume_row)},
      {"paths", list(path_names, quote)},
      {"pathBytes", list(results.totals.path_bytes, number)},
      {"block", number(ranks_per_block(report.job_size))},
      {"cells", list(results.cells, cell_row)},
      {"pairs", list(results.pairs, pair_row)}};
  std::string data;
  for (const auto& [name, value] : members)
    data += concat(data.empty() ? "" : ",\n", quote(name), ':', value);

  constexpr std::string_view mark = "DATA";
  std::string text(page_template);
  return text.replace(text.find(mark), mark.size(), data);
}

std::string trace_start(const Report& report) {
  return concat(R"({"displayTimeUnit":"ns","otherData":{"program":)", quote(report.program),
                R"(},"traceEvents":[)");
}

std::string trace_events(const Report& report, std::size_t rank_index, const Timeline& timeline) {
  const RankFigures& rank = report.results.ranks.at(rank_index);
  std::uint64_t first_began = rank.began;
  for (const RankFigures& other : report.results.ranks) first_began = std::min(first_began, other.began);
  // Viewers keep process 0 for the kernel.
  const std::string process = concat(R"("pid":)", rank.rank + 1);
  std::string title = concat("rank ", rank.rank, " on ", report.results.hosts.at(rank_index));
  if (timeline.left_out != 0) title += concat(" (", timeline.left_out, " later calls left out)");
  std::string text = concat(rank_index == 0 ? "\n" : ",\n", R"({"ph":"M","name":"process_name",)", process,
                            R"(,"args":{"name":)", quote(title), "}}");

  std::vector<std::string> heads;
  for (const Account& site : timeline.sites) {
    const auto place = report.places.find(site);
    heads.push_back(concat(",\n", R"({"ph":"X","name":)", quote(site.name), ',', process,
                           R"(,"args":{"site":)",
                           quote(place != report.places.end() ? place->second : "other places")));
  }
  for (const Timeline::Event& event : timeline.events) {
    text += concat(heads.at(event.site), R"(,"bytes":)", event.bytes, R"(},"tid":)", event.thread,
                   R"(,"ts":)", microseconds(rank.began - first_began + event.start), R"(,"dur":)",
                   microseconds(event.duration), '}');
  }
  return text;
}

}  // namespace skua::profile
