#include <gtest/gtest.h>

#include "mpi/base/parsing.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/node/plan.hpp"
#include "pmix/launcher/placement/mapping.hpp"
#include "tests/unit/error_message.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace skua::launcher {
namespace {

using testing::error_message;

// Each rank's CPUs, with "-" for none, on two sockets of four cores: core c has CPUs 2c and 2c+1.
std::string placed(const std::string& options) {
  Topology topology = Topology::synthetic("package:2 numa:1 core:4 pu:2");
  const JobRequest request = parse_command_line(split(options + " app", " "));
  keep_to_allowed_cpus(topology, request.placement);
  const Layout layout =
      lay_out(request, [&](const Host&) { return rank_capacity(topology, request.placement); });
  std::string text;
  for (const RankPlan& rank : place_ranks(request, layout, 0, topology).ranks) {
    text += (text.empty() ? "" : " ") + (rank.cpus.empty() ? "-" : cpu_list_text(rank.cpus));
  }
  return text;
}

TEST(Placement, SharesTheMachineEvenlyByDefault) {
  EXPECT_EQ(placed("-n 1"), "0-15");
  EXPECT_EQ(placed("-n 3"), "0-3 4-9 10-15");
  EXPECT_EQ(placed(""), "0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15");
  EXPECT_EQ(placed("-ppn 2"), "0-7 8-15");
  EXPECT_EQ(placed("--map-by ppr:2:node"), "0-7 8-15");
}

TEST(Placement, BindingsAreDrawnBySocketCoreAndThread) {
  const Topology topology = Topology::synthetic("package:2 core:2 pu:2");
  EXPECT_EQ(binding_text({.cpus = {2, 3, 4}}, topology), "is bound to CPUs 2-4 [../BB][B./..]");
  EXPECT_EQ(binding_text({}, topology), "is not bound");
}

TEST(Placement, DefaultSharesCoverEveryCpuOnceOrBindNobody) {
  for (const char* machine : {"package:3 core:5 pu:2", "core:7 pu:1", "pu:3", "package:2 core:2 pu:4"}) {
    const Topology topology = Topology::synthetic(machine);
    const CpuSet all = topology.parts(Level::node).front();
    for (int count = 1; count <= std::ssize(all) + 2; ++count) {
      CpuSet used;
      for (const CpuSet& cpus : bind_ranks(topology, {}, count)) {
        EXPECT_EQ(cpus.empty(), count > std::ssize(all));
        used.insert(used.end(), cpus.begin(), cpus.end());
      }
      EXPECT_EQ(used, count > std::ssize(all) ? CpuSet() : all) << machine << ", " << count << " ranks";
    }
  }
}

TEST(Placement, FollowsOpenMpiSpellings) {
  EXPECT_EQ(placed("-n 2 --bind-to core"), "0-1 2-3");
  EXPECT_EQ(placed("-n 2 --bind-to none"), "- -");
  EXPECT_EQ(placed("-n 3 --map-by socket"), "0-7 8-15 0-7");
  EXPECT_EQ(placed("-n 3 --map-by numa --bind-to core"), "0-1 8-9 2-3");
  EXPECT_EQ(placed("-n 5 --map-by core --bind-to socket"), "0-7 0-7 0-7 0-7 8-15");
  EXPECT_EQ(placed("--map-by ppr:2:socket --bind-to core"), "0-1 2-3 8-9 10-11");
  EXPECT_EQ(placed("--map-by ppr:2:socket:PE=2"), "0-3 4-7 8-11 12-15");
  EXPECT_EQ(placed("--map-by slot:PE=3"), "0-5 6-11");
  EXPECT_EQ(placed("-n 2 --map-by core:PE=2 --bind-to core"), "0-3 4-7");
  EXPECT_EQ(placed("-n 2 --map-by node:pe=3:HWTCPUS"), "0-2 3-5");
  EXPECT_EQ(placed("-n 2 --map-by :OVERSUBSCRIBE"), "0-7 8-15");
  EXPECT_EQ(placed("-n 2 --cpu-set 1,5-7"), "2-3,10-11 12-15");
  EXPECT_EQ(placed("-n 3 --cpu-set 1"), "2-3 2-3 2-3");
  EXPECT_EQ(placed("-n 2 --bind-to l3cache"), "0-7 8-15");
}

TEST(Placement, FollowsHydraSpellings) {
  EXPECT_EQ(placed("-n 2 -bind-to hwthread"), "0 1");
  EXPECT_EQ(placed("-n 2 -bind-to socket"), "0-7 8-15");
  EXPECT_EQ(placed("-n 2 -bind-to core:2"), "0-3 4-7");
  EXPECT_EQ(placed("-n 3 -bind-to user:3,4+9"), "3 4,9 3");
}

TEST(Placement, AnExplicitBindingGoesRoundWhenOversubscribed) {
  EXPECT_EQ(placed("-n 5 --cpu-set 0-1 --bind-to core:overload-allowed"), "0-1 2-3 0-1 2-3 0-1");
}

TEST(Placement, CountsSlots) {
  const testing::ScratchFolder folder;
  const auto count = [&](const std::string& hosts) {
    return split(placed("-f " + folder.write("hosts", hosts)), " ").size();
  };
  EXPECT_EQ(count("localhost\n"), 8);
  EXPECT_EQ(count("localhost\nlocalhost\nlocalhost\n"), 3);
  EXPECT_EQ(count("localhost slots=2\n127.0.0.1:3\n"), 5);
  EXPECT_EQ(placed("-H localhost"), "0-15");
  EXPECT_EQ(placed("-H localhost,localhost"), "0-7 8-15");
}

TEST(Placement, FollowsARankfile) {
  const testing::ScratchFolder folder;
  const auto by = [&](const std::string& text) {
    return placed("--rankfile " + folder.write("ranks", text));
  };
  const auto fault = [&](const std::string& text) {
    return error_message([&] { by(text); }).substr(folder.path().size());
  };
  EXPECT_EQ(by("rank 1=+n0 slot=1:0-1\r\nRank 0 = localhost  slot = 0, 2\nrank 2=localhost slot=0:*;1:3"),
            "0-1,4-5 8-11 0-7,14-15");
  EXPECT_EQ(fault("rank 0=localhost slot=8"),
            "/ranks:1: the slot is '8', but must be a whole number from 0 to 7");
  EXPECT_EQ(fault("rank 0=localhost slot=0\nrank 0=localhost slot=1"), "/ranks:2: rank 0 is placed twice");
  EXPECT_EQ(fault("rank 0=localhost slot=0\nrank 2=localhost slot=1"), "/ranks does not place rank 1");
}

TEST(Placement, RefusesCpusThatAreNotThere) {
  EXPECT_EQ(error_message([] { placed("-n 1 -bind-to user:16"); }),
            "rank 0 is to run on CPUs 16, but this job may use only 0-15");
}

}  // namespace
}  // namespace skua::launcher
