#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>

#include "mpi/profile/report.hpp"

namespace skua::profile {
namespace {

// A rank of a periodic grid of 64 columns, with call sites and a communicator that no other has.
Results rank_of_grid(int rank, int size) {
  const std::uint64_t work = 1'000'000ULL * (600 + rank % 1000 / 4);
  const Cost cost{1, 1'000'000'000 - work, 8, 1000, 1'000'000'000 - work, rank};
  Results results{.functions = {{{"MPI_Wait"}, cost}},
                  .sites = {{{"MPI_Wait", "/no/solver", 2ULL * rank}, cost},
                            {{"MPI_Wait", "/no/solver", 2ULL * rank + 1}, {}}},
                  .communicators = {{{std::to_string(rank), "", 2}, cost}},
                  .ranks = {{.rank = rank, .elapsed = 1'000'000'000, .activities = {cost.time}}},
                  .hosts = {"node" + std::to_string(rank / 64)}};
  results.ranks[0].counts.values = {2000, 3000, 7, 9};
  for (const int step : {1, 64, size - 64, size - 1}) {
    const Pair pair{rank, (rank + step) % size, {1, 1000ULL + rank}};
    results.cells[{rank / ranks_per_block(size), pair.to / ranks_per_block(size)}] += pair.volume;
    results.pairs.push_back(pair);
  }
  return results;
}

TEST(Profile, ThousandsOfRanksStayWithinTheLimitsAndLoseNothing) {
  constexpr int size = 4100;
  Report report{"grid", size};
  Results& all = report.results;
  for (int rank = 0; rank < size; ++rank) all.merge(rank_of_grid(rank, size).encode());

  EXPECT_EQ(all.sites.size(), most_sites + 1);
  EXPECT_EQ(all.communicators.size(), most_communicators + 1);
  for (const Costs* costs : {&all.functions, &all.sites, &all.communicators}) {
    Cost total;
    for (const auto& [account, cost] : *costs) total += cost;
    EXPECT_EQ(total.calls, size);
    EXPECT_EQ(total.worst_time, 400'000'000);
  }
  Volume traffic;
  for (const auto& [cell, volume] : all.cells) {
    EXPECT_LT(std::max(cell.first, cell.second), most_map_side);
    traffic += volume;
  }
  EXPECT_EQ(traffic.messages, 4 * size);
  ASSERT_EQ(all.pairs.size(), most_pairs);
  EXPECT_EQ(all.pairs.front().from, size - 1);

  report.places = name_places(all.sites);
  const std::string text = summary(report);
  EXPECT_LT(std::count(text.begin(), text.end(), '\n'), 40);
  EXPECT_NE(text.find("1.50 instructions a cycle, 7 cache misses"), std::string::npos) << text;
  EXPECT_NE(text.find("spends 0.8490 s outside MPI"), std::string::npos) << text;
  // For the browser's test.
  if (const char* path = std::getenv("TEST_PAGE")) std::ofstream(path) << page(report);
}

// Many machines have no hardware counters, but the kernel's own are read in the same way.
TEST(Profile, ACounterCounts) {
  const Counter faults(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
  if (faults.refusal() != 0) GTEST_SKIP() << explain_refusal(faults.refusal());
  const std::int64_t before = faults.read();
  constexpr std::size_t bytes = 1 << 20;
  void* fresh = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memset(fresh, 1, bytes);
  munmap(fresh, bytes);
  EXPECT_GT(faults.read(), before);
}

TEST(Profile, ARefusedCounterHasNoValue) {
  const Counter unknown(PERF_TYPE_HARDWARE, PERF_COUNT_HW_MAX);
  EXPECT_NE(unknown.refusal(), 0);
  EXPECT_EQ(unknown.read(), -1);
}

}  // namespace
}  // namespace skua::profile
