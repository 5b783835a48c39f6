#include "pmix/launcher/placement/hosts.hpp"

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
#include "pmix/launcher/placement/placement.hpp"

namespace skua::launcher {
namespace {

bool is_address(int family, const std::string& name) {
  in6_addr address{};
  return name.find('\0') == std::string::npos && inet_pton(family, name.c_str(), &address) == 1;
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
  if (name == lower_case(environment_value("SLURMD_NODENAME").value_or(""))) return true;
  const std::string own = lower_case(this_host_name());
  return name == "localhost" || name == "localhost.localdomain" || name == own ||
         name.starts_with(own + '.') || own.starts_with(name + '.');
}

void check_name(std::string_view what, std::string_view name, std::string_view marks) {
  constexpr std::size_t longest = 255;
  const auto is_allowed = [&](char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 ||
           marks.find(character) != std::string_view::npos;
  };
  if (name.empty() || name.size() > longest || name.starts_with('-') ||
      !std::ranges::all_of(name, is_allowed))
    fail(ErrorClass::arg, "'", name.substr(0, longest), "' is not the name of a ", what);
}

std::string parse_user(std::string_view name) {
  check_name("user", name, "._-@");
  return std::string(name);
}

// Reads "[user@]name[:slots]". An IPv6 address with slots stands in brackets.
Host parse_host(std::string_view text) {
  Host host;
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    host.user = parse_user(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']') && !is_address(AF_INET6, std::string(text))) {
    host.slots = parse_count("the number of slots", text.substr(colon + 1));
    text = trim(text.substr(0, colon));
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  check_host_name(text);
  host.name = text;
  return host;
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
    } else if (key == "user" || key == "username") {
      host.user = parse_user(value);
    } else if (key == "port") {
      host.port = static_cast<int>(parse_integer(key, value, 1, UINT16_MAX));
    } else if (key != "ifhn") {
      fail(ErrorClass::arg, "expected 'HOST', 'HOST:N' or 'HOST slots=N', but found '", word, "'");
    }
  }
  return host;
}

}  // namespace

std::string this_host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string host_identity(std::string_view name) {
  const std::string lower = lower_case(name);
  return is_this_machine(lower) ? "" : lower;
}

void check_host_name(std::string_view name) {
  if (!is_address(AF_INET6, std::string(name))) check_name("host", name, "._-");
}

std::vector<Host> parse_host_list(std::string_view text) {
  std::vector<Host> hosts;
  for (const std::string& mention : split(text, ",")) {
    Host& host = hosts.emplace_back(parse_host(mention));
    host.slots = std::max(host.slots, 1);
  }
  if (hosts.empty()) fail(ErrorClass::arg, "the list of hosts is empty");
  return hosts;
}

std::vector<Host> read_hostfile(const std::string& path, BareHost bare) {
  std::vector<Host> hosts;
  std::map<std::string, int> mentions;
  read_settings_file(path, [&](std::string_view line, const std::string&) {
    if (hosts.size() == most_hosts) fail(ErrorClass::arg, "a hostfile has at most ", most_hosts, " hosts");
    ++mentions[host_identity(hosts.emplace_back(parse_hostfile_line(line)).name)];
  });
  if (hosts.empty()) fail(ErrorClass::arg, path, " names no host");
  for (Host& host : hosts) {
    const std::size_t lines = bare == BareHost::one_slot ? hosts.size() : mentions[host_identity(host.name)];
    if (lines > 1) host.slots = std::max(host.slots, 1);
  }
  return hosts;
}

std::vector<Pin> read_rankfile(const std::string& path) {
  std::map<std::int64_t, Pin> by_rank;
  read_settings_file(path, [&](std::string_view line, const std::string& place) {
    const std::vector<std::string> words = split(line, " \t=");
    if (words.size() < 5 || lower_case(words[0]) != "rank" ||
        (lower_case(words[3]) != "slot" && lower_case(words[3]) != "slots")) {
      fail(ErrorClass::arg, "expected 'rank N=HOST slot=LIST', not '", line, "'");
    }
    const std::int64_t rank = parse_integer("the rank", words[1], 0, most_ranks - 1);
    Pin pin{.host = words[2], .place = place};
    if (!lower_case(pin.host).starts_with("+n")) check_host_name(pin.host);
    for (const std::string& word : std::span(words).subspan(4)) pin.slots += word + ' ';
    if (!by_rank.emplace(rank, pin).second) fail(ErrorClass::arg, "rank ", rank, " is placed twice");
  });
  std::vector<Pin> pins;
  for (auto& [rank, pin] : by_rank) {
    if (rank == std::ssize(pins)) pins.push_back(std::move(pin));
  }
  if (pins.empty() || pins.size() < by_rank.size())
    fail(ErrorClass::arg, path, " does not place rank ", pins.size());
  return pins;
}

}  // namespace skua::launcher
