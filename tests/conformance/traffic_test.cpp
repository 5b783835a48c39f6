// What collectives cost each rank on several nodes, in messages, bytes and connections.

#include <bit>
#include <functional>

#include "tests/conformance/harness/tool_variable.hpp"

namespace skua::test {
namespace {

struct Collective {
  const char* name;
  std::function<void()> run;
};

class Traffic : public testing::Test {
 protected:
  // Those whose buffer has `bytes`, or about so many for all ranks' blocks together. They check no results.
  std::vector<Collective> collectives(int bytes, int root) {
    in_.resize(bytes + size);
    out_.resize(in_.size());
    const int block = std::max(bytes / size, 1);
    void* in = in_.data();
    void* out = out_.data();
    MPI_Comm all = MPI_COMM_WORLD;
    return {{"bcast", [=] { MPI_Bcast(out, bytes, MPI_BYTE, root, all); }},
            {"reduce", [=] { MPI_Reduce(in, out, bytes, MPI_BYTE, MPI_BOR, root, all); }},
            {"allreduce", [=] { MPI_Allreduce(in, out, bytes, MPI_BYTE, MPI_BOR, all); }},
            {"reduce_scatter", [=] { MPI_Reduce_scatter_block(in, out, block, MPI_BYTE, MPI_BOR, all); }},
            {"gather", [=] { MPI_Gather(in, block, MPI_BYTE, out, block, MPI_BYTE, root, all); }},
            {"scatter", [=] { MPI_Scatter(in, block, MPI_BYTE, out, block, MPI_BYTE, root, all); }},
            {"allgather", [=] { MPI_Allgather(in, block, MPI_BYTE, out, block, MPI_BYTE, all); }},
            {"alltoall", [=] { MPI_Alltoall(in, block, MPI_BYTE, out, block, MPI_BYTE, all); }}};
  }

  std::vector<Collective> short_collectives(int root) {
    std::vector<Collective> all = collectives(8, root);
    all.push_back({"barrier", [] { MPI_Barrier(MPI_COMM_WORLD); }});
    all.push_back(
        {"scan", [this] { MPI_Scan(in_.data(), out_.data(), 8, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD); }});
    all.push_back({"split", [] { reversed_world(); }});
    return all;
  }

  // What this rank sends, in messages or bytes.
  static long sent(const std::string& unit, int variable_class, const std::function<void()>& run) {
    const ToolVariable eager(("p2p_eager_" + unit).c_str(), variable_class);
    const ToolVariable rendezvous(("p2p_rendezvous_" + unit).c_str(), variable_class);
    run();
    return eager.read() + rendezvous.read();
  }
  static long messages(const std::function<void()>& run) {
    return sent("messages", MPI_T_PVAR_CLASS_COUNTER, run);
  }
  static long connections() { return ToolVariable("network_connections", MPI_T_PVAR_CLASS_LEVEL).read(); }

  const int size = world_size();
  const int rounds = std::bit_width(static_cast<unsigned>(size - 1));

 private:
  Bytes in_;
  Bytes out_;
};

// These two come first, since connections last.
TEST_F(Traffic, OnlyTheFirstRankOfANodeUsesTheNetworkForShortData) {
  const Comm node(ask(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL));
  if (ask(MPI_Comm_size, node) == size) GTEST_SKIP() << "needs several hosts";
  for (const Collective& collective : short_collectives(0)) collective.run();
  EXPECT_EQ(connections() > 0, ask(MPI_Comm_rank, node) == 0);
}

// Trees and rounds have partners at powers of 2 on both sides, and butterflies one more in each round.
TEST_F(Traffic, ShortDataTakesLogarithmicallyManyMessagesAndConnections) {
  for (const int root : {0, size / 2, size - 1}) {
    for (const Collective& collective : short_collectives(root))
      EXPECT_LE(messages(collective.run), 2 * rounds) << collective.name << " with root " << root;
  }
  EXPECT_LE(connections(), 3 * rounds);
  EXPECT_GT(reduce_int(static_cast<int>(connections()), MPI_MAX), 0);
}

TEST_F(Traffic, AnIntercommunicatorIsMadeAndSplitWithLogarithmicallyManyMessages) {
  Comm inter;
  EXPECT_LE(messages([&] { inter = uneven_intercommunicator(); }), 6 * rounds);
  EXPECT_LE(messages([&] { const Comm part(ask(MPI_Comm_split, inter, 0, 0)); }), 6 * rounds);
}

// A rank may send a vector once within its node and twice between nodes. A tree would send it in every round.
TEST_F(Traffic, LongDataLeavesNoRankMoreThanThreeTimesOver) {
  constexpr int bytes = 2 * MiB;
  for (const Collective& collective : collectives(bytes, size / 2)) {
    const long total = sent("bytes", MPI_T_PVAR_CLASS_AGGREGATE, collective.run);
    EXPECT_LE(total, 3 * bytes + 4 * KiB) << collective.name;
    EXPECT_GE(reduce_int(static_cast<int>(total), MPI_SUM), bytes / 2) << collective.name;
  }
}

TEST_F(Traffic, ALongScanCrossesTheNetworkNoMoreThanThreeTimesOver) {
  constexpr int bytes = 2 * MiB;
  Bytes vector(bytes);
  const ToolVariable crossed("network_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_Scan(MPI_IN_PLACE, vector.data(), bytes, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
  EXPECT_LE(crossed.read(), 3 * bytes + 4 * KiB);
  EXPECT_GE(reduce_int(static_cast<int>(crossed.read()), MPI_MAX), bytes);
}

}  // namespace
}  // namespace skua::test
