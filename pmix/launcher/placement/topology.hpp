#pragma once

#include <memory>
#include <string>
#include <vector>

struct hwloc_topology;

namespace skua::launcher {

// The operating system's numbers of some CPUs, in rising order.
using CpuSet = std::vector<int>;

enum class Level { hwthread, core, l1cache, l2cache, l3cache, numa, package, node };

// The processors that a job may use on one machine.
class Topology {
 public:
  // Less the CPUs that this process's affinity and control group rule out. Most of the time that it takes
  // goes to the caches.
  static Topology of_this_machine(bool needs_caches = true);
  // From hwloc's notation, such as "package:2 core:4 pu:2".
  static Topology synthetic(const std::string& description);
  // All of this machine, or of the one in an XML file of hwloc's, with its PCI devices. Those are slow to
  // find.
  static Topology with_devices(const char* xml_file = nullptr);

  // The CPUs of each object of a level, in hwloc's logical order. Never empty.
  std::vector<CpuSet> parts(Level level) const;
  // The number of CPUs in the smallest part of the machine that holds both `cpus` and a PCI device. That is
  // the whole machine for no CPUs or an unknown device.
  int distance(const CpuSet& cpus, const std::string& bus_id) const;
  // Drops all other CPUs.
  void restrict_to(const CpuSet& cpus);

  hwloc_topology* handle() const { return handle_.get(); }

 private:
  Topology();
  void load();

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> handle_;
};

// Such as "0-3,8".
std::string cpu_list_text(const CpuSet& cpus);

}  // namespace skua::launcher
