#include "mpi/base/statistics.hpp"

#include <algorithm>
#include <array>
#include <mutex>

namespace skua {
namespace {

struct Shares {
  // What was recorded directly, and what past tallies left.
  std::atomic<std::uint64_t> common = 0;
  List<Tally> tallies;
};

// A real lock, because a tool may read from a thread of its own at any thread level.
constinit std::mutex tallies_mutex;
constinit std::array<Shares, static_cast<std::size_t>(Statistic::kinds)> all_shares;

Shares& shares_of(Statistic statistic) { return all_shares[static_cast<std::size_t>(statistic)]; }

}  // namespace

void add_to(Statistic statistic, std::int64_t change) {
  shares_of(statistic).common.fetch_add(change, std::memory_order_relaxed);
}

std::uint64_t total(Statistic statistic) {
  const std::lock_guard lock(tallies_mutex);
  const Shares& shares = shares_of(statistic);
  std::uint64_t sum = shares.common;
  for (const Tally* tally = shares.tallies.first(); tally != nullptr; tally = tally->next) sum += *tally;
  return sum;
}

std::uint64_t take_peak(Statistic statistic) {
  const std::lock_guard lock(tallies_mutex);
  std::uint64_t peak = 0;
  for (Tally* tally = shares_of(statistic).tallies.first(); tally != nullptr; tally = tally->next) {
    peak = std::max<std::uint64_t>({peak, tally->peak_.exchange(0), *tally});
  }
  return peak;
}

Tally::Tally(Statistic statistic) : statistic_(statistic) {
  const std::lock_guard lock(tallies_mutex);
  shares_of(statistic_).tallies.push_back(*this);
}

Tally::~Tally() {
  const std::lock_guard lock(tallies_mutex);
  shares_of(statistic_).tallies.erase(*this);
  shares_of(statistic_).common += *this;
}

}  // namespace skua
