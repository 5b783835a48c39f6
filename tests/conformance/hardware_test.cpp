// Splits by hardware and by process set, on a made-up node with made-up bindings.

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <functional>

#include "tests/conformance/harness/harness.hpp"

namespace {

// 16 CPUs: 8 in a package, 4 under an L3 cache, 2 in a core.
const int node_is_made_up = setenv("HWLOC_SYNTHETIC", "package:2 [numa] l3:2 core:2 pu:2", 1);

// A bit for each CPU, or 0 for the truth.
unsigned long made_up_binding = 0;

}  // namespace

extern "C" [[gnu::visibility("default")]] int sched_getaffinity(pid_t pid, size_t size,
                                                                cpu_set_t* set) noexcept {
  std::memset(set, 0, size);
  if (made_up_binding == 0) return syscall(SYS_sched_getaffinity, pid, size, set) < 0 ? -1 : 0;
  std::memcpy(set, &made_up_binding, sizeof made_up_binding);
  return 0;
}

namespace skua::test {
namespace {

constexpr const char* resource_key = "mpi_hw_resource_type";

class Hardware : public testing::Test {
 protected:
  ~Hardware() override { made_up_binding = 0; }

  static void bind_to(int first_cpu, int cpus = 1) { made_up_binding = ((1UL << cpus) - 1) << first_cpu; }

  static Comm split(int type, MPI_Info info, MPI_Comm parent = MPI_COMM_WORLD) {
    return Comm(ask(MPI_Comm_split_type, parent, type, -world_rank(), info));
  }
  // In the order of the keys.
  static Ints members(const Comm& comm) {
    if (comm == MPI_COMM_NULL) return {};
    expect_usable(comm);
    return peer_world_ranks(comm);
  }
  // And on the same node.
  Ints ranks_with_same(const std::function<int(int)>& part_of) const {
    Ints ranks(neighbours_.rbegin(), neighbours_.rend());
    std::erase_if(ranks, [&](int rank) { return part_of(rank) != part_of(world_rank()); });
    return ranks;
  }

 private:
  const Ints neighbours_ = ranks_on_this_node();
};

TEST_F(Hardware, GuidedSplitsGroupRanksByResource) {
  const auto cpu_of = [](int rank) { return rank * 3 % 16; };
  bind_to(cpu_of(world_rank()));
  const std::pair<const char*, int> widths[] = {
      {"mpi_shared_memory", 16}, {"Machine", 16}, {"hwloc://Package", 8}, {"socket", 8},    {"NUMANode", 8},
      {" l3cache ", 4},          {"CORE", 2},     {"hwthread", 1},        {"hwloc://PU", 1}};
  for (const int type : Ints{MPI_COMM_TYPE_HW_GUIDED, MPI_COMM_TYPE_RESOURCE_GUIDED}) {
    for (const auto& [name, width] : widths) {
      EXPECT_EQ(members(split(type, make_info(resource_key, name))),
                ranks_with_same([&, cpus = width](int rank) { return cpu_of(rank) / cpus; }))
          << name;
    }
    for (const char* absent : {"L2Cache", "gpu", "no such thing"}) {
      EXPECT_EQ(split(type, make_info(resource_key, absent)), MPI_COMM_NULL) << absent;
    }
    EXPECT_EQ(split(type, MPI_INFO_NULL), MPI_COMM_NULL);
  }
}

TEST_F(Hardware, ARankThatSpansResourcesOrAbstainsIsLeftOut) {
  const int role = world_rank() % 3;
  bind_to(0, role == 1 ? 3 : 2);
  const Comm core =
      split(role == 2 ? int{MPI_UNDEFINED} : int{MPI_COMM_TYPE_HW_GUIDED}, make_info(resource_key, "core"));
  EXPECT_EQ(members(core), role == 0 ? ranks_with_same([](int rank) { return rank % 3; }) : Ints());
}

TEST_F(Hardware, UnguidedSplitsDescendTheTree) {
  REQUIRE_ONE_NODE();
  REQUIRE_RANKS(3);
  // Both packages are used, but only one core of the second.
  const auto cpu_of = [](int rank) { return rank % 3 == 2 ? 8 : 2 * (rank % 3); };
  bind_to(cpu_of(world_rank()), 2);
  const Info info = make_info("other", "kept");
  const Comm package = split(MPI_COMM_TYPE_HW_UNGUIDED, info);
  EXPECT_EQ(members(package), ranks_with_same([&](int rank) { return cpu_of(rank) / 8; }));
  EXPECT_EQ(info_value(info, resource_key), "hwloc://Package");

  const Comm core = split(MPI_COMM_TYPE_HW_UNGUIDED, info, package);
  ASSERT_EQ(core == MPI_COMM_NULL, cpu_of(world_rank()) == 8);
  if (core == MPI_COMM_NULL) return;
  EXPECT_EQ(members(core), ranks_with_same(cpu_of));
  EXPECT_EQ(info_value(info, resource_key), "hwloc://Core");
  EXPECT_EQ(split(MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL, core), MPI_COMM_NULL);
}

TEST_F(Hardware, UnboundRanksCannotBeToldApartOnANode) {
  bind_to(0, 16);
  EXPECT_EQ(members(split(MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL)),
            all_on_one_node() ? Ints() : ranks_with_same([](int) { return 0; }));
}

TEST_F(Hardware, AnIntercommunicatorSplitsIntoIntercommunicators) {
  REQUIRE_ONE_NODE();
  REQUIRE_RANKS(2);
  bind_to(0);
  const Comm inter = uneven_intercommunicator();
  for (const int type : {MPI_COMM_TYPE_SHARED, MPI_COMM_TYPE_HW_GUIDED}) {
    const Comm part = split(type, make_info(resource_key, "core"), inter);
    EXPECT_EQ(ask(MPI_Comm_remote_size, part), ask(MPI_Comm_remote_size, inter));
  }
  EXPECT_EQ(split(MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL, inter), MPI_COMM_NULL);
}

TEST_F(Hardware, ResourceInfoFollowsTheBinding) {
  const auto holds_in = [](const char* key) { return info_value(Info(ask(MPI_Get_hw_resource_info)), key); };
  bind_to(4, 4);
  EXPECT_EQ(holds_in("hwloc://L3Cache"), "true");
  EXPECT_EQ(holds_in("hwloc://Core"), "false");
  EXPECT_EQ(holds_in("hwloc://L2Cache"), "(absent)");
  bind_to(6, 4);
  EXPECT_EQ(holds_in("hwloc://NUMANode"), "false");
  EXPECT_EQ(holds_in("hwloc://Machine"), "true");
  EXPECT_EQ(std::getenv("HWLOC_PLUGINS_PATH"), nullptr);
}

TEST_F(Hardware, ProcessSetsSplitTheCommunicatorsOfASession) {
  const auto by_set = [](const char* name, MPI_Comm parent) {
    return members(split(MPI_COMM_TYPE_RESOURCE_GUIDED, make_info("mpi_pset_name", name), parent));
  };
  const Session session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
  const Comm all = world_of_session(session);
  const Ints everyone = first_integers(world_size());
  EXPECT_EQ(by_set("mpi://WORLD", all), Ints(everyone.rbegin(), everyone.rend()));
  EXPECT_EQ(by_set("mpi://SELF", all), Ints{world_rank()});
  EXPECT_EQ(by_set("app://unknown", all), Ints());
  EXPECT_EQ(by_set("mpi://WORLD", MPI_COMM_WORLD), Ints());
}

}  // namespace
}  // namespace skua::test
