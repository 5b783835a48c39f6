#include "mpi/profile/results.hpp"

#include <algorithm>

#include "mpi/base/bundle.hpp"

namespace skua::profile {
namespace {

template <class T>
std::string encode_all(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
void append_decoded(std::vector<T>& values, std::string_view bytes) {
  while (!bytes.empty()) values.push_back(take<T>(bytes));
}

std::string encode_account(const Account& account) {
  return bytes_of(account.number) + bundle({account.name, account.module});
}

Account decode_account(std::string_view bytes) {
  const auto number = take<std::uint64_t>(bytes);
  const std::vector<std::string> texts = unbundle(bytes);
  return {texts.at(0), texts.at(1), number};
}

std::string encode_costs(const Costs& costs) {
  std::vector<std::string> rows;
  for (const auto& [account, cost] : costs) rows.push_back(bytes_of(cost) + encode_account(account));
  return bundle(rows);
}

// Once there are `limit` accounts, a new one is charged to `overflow` of it.
void merge_costs(Costs& costs, std::string_view encoded, std::size_t limit,
                 Account overflow(const Account&)) {
  for (const std::string& row : unbundle(encoded)) {
    std::string_view bytes = row;
    const auto cost = take<Cost>(bytes);
    const Account account = decode_account(bytes);
    costs[costs.size() < limit || costs.contains(account) ? account : overflow(account)] += cost;
  }
}

template <class Array>
void add_each(Array& sums, const Array& more) {
  for (std::size_t index = 0; index < sums.size(); ++index) sums[index] += more[index];
}

}  // namespace

void Cost::operator+=(const Cost& other) {
  calls += other.calls;
  time += other.time;
  bytes += other.bytes;
  longest_call = std::max(longest_call, other.longest_call);
  if (other.worst_time <= worst_time) return;
  worst_time = other.worst_time;
  worst_rank = other.worst_rank;
}

std::vector<const Costs::value_type*> costliest_first(const Costs& costs) {
  std::vector<const Costs::value_type*> rows;
  for (const auto& row : costs) rows.push_back(&row);
  std::sort(rows.begin(), rows.end(), [](auto* a, auto* b) { return a->second.time > b->second.time; });
  return rows;
}

std::string Results::encode() const {
  std::vector<Pair> blocks;
  blocks.reserve(cells.size());
  for (const auto& [cell, volume] : cells) blocks.push_back({cell.first, cell.second, volume});
  return bundle({encode_costs(functions), encode_costs(sites), encode_costs(communicators), bytes_of(totals),
                 encode_all(ranks), bundle(hosts), encode_all(blocks), encode_all(pairs)});
}

void Results::merge(std::string_view encoded) {
  const std::vector<std::string> parts = unbundle(encoded);
  std::size_t taken = 0;
  const auto next = [&]() -> std::string_view { return parts.at(taken++); };
  const auto anywhere = [](const Account& site) { return Account{site.name}; };
  merge_costs(functions, next(), most_sites, anywhere);
  merge_costs(sites, next(), most_sites, anywhere);
  merge_costs(communicators, next(), most_communicators, [](const Account&) { return Account{}; });

  std::string_view bytes = next();
  const auto more = take<Totals>(bytes);
  add_each(totals.message_sizes, more.message_sizes);
  add_each(totals.collective_sizes, more.collective_sizes);
  add_each(totals.path_bytes, more.path_bytes);

  append_decoded(ranks, next());
  for (std::string& host : unbundle(next())) hosts.push_back(std::move(host));
  std::vector<Pair> blocks;
  append_decoded(blocks, next());
  for (const Pair& block : blocks) cells[{block.from, block.to}] += block.volume;
  append_decoded(pairs, next());
  keep_heaviest_pairs();
}

void Results::keep_heaviest_pairs() {
  std::sort(pairs.begin(), pairs.end(), [](const Pair& a, const Pair& b) {
    return std::tie(b.volume.bytes, a.from, a.to) < std::tie(a.volume.bytes, b.from, b.to);
  });
  pairs.resize(std::min(pairs.size(), most_pairs));
}

std::string Timeline::encode() const {
  std::vector<std::string> parts = {bytes_of(left_out), encode_all(events)};
  for (const Account& site : sites) parts.push_back(encode_account(site));
  return bundle(parts);
}

Timeline Timeline::decode(std::string_view encoded) {
  const std::vector<std::string> parts = unbundle(encoded);
  std::string_view count = parts.at(0);
  Timeline timeline{.left_out = take<std::uint64_t>(count)};
  append_decoded(timeline.events, parts.at(1));
  for (std::size_t part = 2; part < parts.size(); ++part)
    timeline.sites.push_back(decode_account(parts[part]));
  return timeline;
}

}  // namespace skua::profile
