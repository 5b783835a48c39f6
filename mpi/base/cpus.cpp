#include "mpi/base/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>

#include "mpi/base/parsing.hpp"

namespace skua {
namespace {

// Where there is no limit, version 2 writes "max" and version 1 writes -1.
std::optional<double> quota_of_group(const std::string& folder, bool version_2) {
  double quota = 0;
  double period = 0;
  if (version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    if (quota > 0) std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

bool is_amd_cpu() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> smallest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    const bool version_2 = controllers.empty();
    if (!version_2 && std::ranges::count(split(controllers, ","), "cpu") == 0) continue;
    const std::string mount = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Every ancestor limits too. In a container the mount's top may be the only one that shows.
    for (group += '/'; group.find('/') != std::string::npos;) {
      group.erase(group.rfind('/'));
      const std::optional quota = quota_of_group(mount + group, version_2);
      if (quota && (!smallest || *quota < *smallest)) smallest = quota;
    }
  }
  return smallest;
}

void move_to_cpu(std::size_t turn) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  turn %= CPU_COUNT(&allowed);
  int cpu = 0;
  while (!CPU_ISSET(cpu, &allowed) || turn-- != 0) ++cpu;
  if (cpu == sched_getcpu()) return;
  cpu_set_t chosen{};
  CPU_SET(cpu, &chosen);
  sched_setaffinity(0, sizeof chosen, &chosen);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace skua
