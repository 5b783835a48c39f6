#include "mpi/base/cpus.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <vector>

#include "tests/unit/scratch_folder.hpp"

namespace skua::testing {
namespace {

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  EXPECT_EQ(sched_getaffinity(0, sizeof set, &set), 0);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

TEST(MoveToCpu, TakesTheAllowedCpusInTurnAndBindsToNone) {
  const std::vector<int> cpus = allowed_cpus();
  for (std::size_t turn = 0; turn < 2 * cpus.size(); ++turn) {
    // The scheduler is free to move the thread on.
    bool has_arrived = false;
    for (int tries = 0; tries < 100 && !has_arrived; ++tries) {
      move_to_cpu(turn);
      has_arrived = sched_getcpu() == cpus[turn % cpus.size()];
    }
    EXPECT_TRUE(has_arrived) << turn;
    EXPECT_EQ(allowed_cpus(), cpus);
  }
}

TEST(CpuQuota, IsTheSmallestAmongTheAncestors) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/jobs/7/step\n");
  root.write("sys/fs/cgroup/jobs/7/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/jobs/7/cpu.max", "400000 100000\n");
  root.write("sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
  EXPECT_EQ(cpu_quota(root.path()), 1.5);
}

TEST(CpuQuota, IsFoundAtTheTopOfAVersion1Container) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n0::/\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root.path()), 0.5);
}

}  // namespace
}  // namespace skua::testing
