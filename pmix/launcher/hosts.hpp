#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "pmix/launcher/topology.hpp"

namespace skua::launcher {

// One mention of a host in a list or a file.
struct Host {
  std::string name;
  // 0 stands for as many as it has cores.
  int slots = 0;

  bool operator==(const Host&) const = default;
};

std::string this_host_name();

// Throws unless `name` is this machine's name or one of its addresses.
void require_this_machine(std::string_view name);

// Reads "a,b:4". Each mention without a count is one slot.
std::vector<Host> parse_host_list(std::string_view text);

// Reads Open MPI's "a slots=4" lines and Hydra's "a:4". Without a count, a host that is named once gets
// all its cores, and otherwise one slot for each line.
std::vector<Host> read_hostfile(const std::string& path);

// Reads "rank 0=a slot=1:0-2" lines, and gives each rank's CPUs.
std::vector<CpuSet> read_rankfile(const std::string& path,
                                  const std::function<CpuSet(std::string_view slots)>& cpus_of_slots);

}  // namespace skua::launcher
