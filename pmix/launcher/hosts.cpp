#include "pmix/launcher/hosts.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/placement.hpp"

namespace skua::launcher {
namespace {

bool is_address(int family, const std::string& name) {
  in6_addr address{};
  return inet_pton(family, name.c_str(), &address) == 1;
}

bool is_own_address(const std::string& address) {
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) fail_system("cannot list this machine's addresses");
  bool found = false;
  for (const ifaddrs* interface = interfaces; interface != nullptr && !found;
       interface = interface->ifa_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(interface->ifa_addr, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    found = address == text.data();
  }
  freeifaddrs(interfaces);
  return found;
}

// Asks no name server, which could hold up every launch.
bool is_this_machine(const std::string& name) {
  if (is_address(AF_INET, name)) return name.starts_with("127.") || is_own_address(name);
  if (is_address(AF_INET6, name)) return name == "::1" || is_own_address(name);
  const std::string own = lower_case(this_host_name());
  return name == "localhost" || name == "localhost.localdomain" || name == own ||
         name.starts_with(own + '.') || own.starts_with(name + '.');
}

// Reads "[user@]name[:slots]".
Host parse_host(std::string_view text) {
  text.remove_prefix(text.find('@') + 1);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || is_address(AF_INET6, std::string(text))) return {std::string(text)};
  return {std::string(text.substr(0, colon)), parse_count("the number of slots", text.substr(colon + 1))};
}

// The words of a line, with "a = b" closed up to "a=b".
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string& word : split(line, " \t")) {
    if (!words.empty() && (words.back().ends_with('=') || word.starts_with('=') || word.starts_with(':') ||
                           words.back().ends_with(':'))) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

Host parse_hostfile_line(std::string_view line) {
  constexpr auto slot_keys = std::to_array<std::string_view>({"slots", "cpu", "count"});
  constexpr auto limit_keys = std::to_array<std::string_view>({"max_slots", "max-slots"});
  constexpr auto remote_keys = std::to_array<std::string_view>({"user", "username", "port", "ifhn"});
  const std::vector<std::string> words = words_of(line);
  Host host = parse_host(words.at(0));
  for (const std::string& word : std::span(words).subspan(1)) {
    const std::string key = lower_case(word.substr(0, word.find('=')));
    const std::string value = word.substr(std::min(key.size() + 1, word.size()));
    if (std::ranges::count(slot_keys, key) > 0) {
      host.slots = parse_count(key, value);
    } else if (std::ranges::count(limit_keys, key) > 0) {
      const int limit = parse_count(key, value);
      if (host.slots == 0) host.slots = limit;
    } else if (std::ranges::count(remote_keys, key) == 0) {
      fail(ErrorClass::arg, "expected 'HOST', 'HOST:N' or 'HOST slots=N', but found '", word, "'");
    }
  }
  require_this_machine(host.name);
  return host;
}

}  // namespace

std::string this_host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

void require_this_machine(std::string_view name) {
  if (is_this_machine(lower_case(name))) return;
  fail(ErrorClass::unsupported_operation, "host '", name, "' is not this machine (", this_host_name(),
       "), and mpirun starts ranks only here");
}

std::vector<Host> parse_host_list(std::string_view text) {
  std::vector<Host> hosts;
  for (const std::string& mention : split(text, ",")) {
    Host& host = hosts.emplace_back(parse_host(mention));
    host.slots = std::max(host.slots, 1);
    require_this_machine(host.name);
  }
  if (hosts.empty()) fail(ErrorClass::arg, "the list of hosts is empty");
  return hosts;
}

std::vector<Host> read_hostfile(const std::string& path) {
  std::vector<Host> hosts;
  read_settings_file(
      path, [&](std::string_view line, const std::string&) { hosts.push_back(parse_hostfile_line(line)); });
  if (hosts.empty()) fail(ErrorClass::arg, path, " names no host");
  if (hosts.size() > 1) {
    for (Host& host : hosts) host.slots = std::max(host.slots, 1);
  }
  return hosts;
}

std::vector<CpuSet> read_rankfile(const std::string& path,
                                  const std::function<CpuSet(std::string_view slots)>& cpus_of_slots) {
  std::map<std::int64_t, CpuSet> by_rank;
  read_settings_file(path, [&](std::string_view line, const std::string&) {
    const std::vector<std::string> words = split(lower_case(line), " \t=");
    if (words.size() < 5 || words[0] != "rank" || (words[3] != "slot" && words[3] != "slots")) {
      fail(ErrorClass::arg, "expected 'rank N=HOST slot=LIST', not '", line, "'");
    }
    const std::int64_t rank = parse_integer("the rank", words[1], 0, most_ranks - 1);
    // "+n0" is the first host of the job.
    if (words[2] != "+n0") require_this_machine(words[2]);
    std::string slots;
    for (const std::string& word : std::span(words).subspan(4)) slots += word + ' ';
    if (!by_rank.emplace(rank, cpus_of_slots(slots)).second)
      fail(ErrorClass::arg, "rank ", rank, " is placed twice");
  });
  std::vector<CpuSet> cpus;
  for (auto& [rank, of_rank] : by_rank) {
    if (rank == std::ssize(cpus)) cpus.push_back(std::move(of_rank));
  }
  if (cpus.empty() || cpus.size() < by_rank.size())
    fail(ErrorClass::arg, path, " does not place rank ", cpus.size());
  return cpus;
}

}  // namespace skua::launcher
