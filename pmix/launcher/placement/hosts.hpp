#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace skua::launcher {

// One mention of a host in a list or a file.
struct Host {
  std::string name;
  // 0 stands for as many as it has cores.
  int slots = 0;
  // For the remote shell. Empty and 0 leave them to it.
  std::string user;
  int port = 0;

  bool operator==(const Host&) const = default;
};

// A line of a rankfile.
struct Pin {
  // A name, or "+n2" for the job's third host.
  std::string host;
  // Only the host itself can read these.
  std::string slots;
  // "<file>:<line>"
  std::string place;

  auto fields() { return std::tie(slots, place); }
};

std::string this_host_name();

// The same for all spellings of one host's name. Empty for this machine.
std::string host_identity(std::string_view name);

// Throws unless `name` can be a host's. That keeps it from being read as an option or as shell syntax.
void check_host_name(std::string_view name);

// Reads "a,b:4". Each mention without a count is one slot.
std::vector<Host> parse_host_list(std::string_view text);

// What a line without a count gives a host that no other line names.
enum class BareHost { all_cores, one_slot };

// Reads Open MPI's "a slots=4" lines and Hydra's "a:4". Each line without a count is one slot if its host
// has several, and all cores if the file has no other.
std::vector<Host> read_hostfile(const std::string& path, BareHost bare = BareHost::all_cores);

// Reads "rank 0=a slot=1:0-2" lines, and gives them in the order of the ranks.
std::vector<Pin> read_rankfile(const std::string& path);

}  // namespace skua::launcher
