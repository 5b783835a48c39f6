#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "mpi/base/bundle.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/placement/allocation.hpp"
#include "pmix/launcher/tree/messages.hpp"

namespace skua::fuzz {
namespace {

using namespace launcher;

void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

std::string file_with(std::string_view text) {
  std::ofstream("file") << text;
  return "file";
}

// The first line holds the words, and the rest is the file that they may name.
void parse_words(std::string_view input) {
  std::string text(input);
  std::ranges::replace(text, '/', '_');
  const std::string line = text.substr(0, text.find_first_of(std::string_view("\n\0", 2)));
  file_with(text.substr(line.size()));
  const JobRequest request = parse_command_line(split(line, " "));
  if (request.action != JobRequest::Action::run) return;
  const Layout layout = lay_out(request, [](const Host&) { return 4; });
  require(layout.size() > 0 && layout.size() == layout.app_ends.back(), "the programs do not have all ranks");
  require(std::ranges::max(layout.host_of_rank) + 1 == std::ssize(layout.hosts), "a host has no rank");
}

// Names reach a remote shell's command line.
void require_harmless(const std::string& name) {
  require(!name.starts_with('-') && name.find_first_of(" \t\n$`;&|'\"\\") == std::string::npos,
          "a name holds shell syntax");
}

void parse_hostfile(std::string_view input) {
  for (const Host& host : read_hostfile(file_with(input))) {
    require_harmless(host.name);
    require_harmless(host.user);
    require(!host.name.empty() && host.slots >= 0, "a host is incomplete");
  }
}

void parse_rankfile(std::string_view input) { require(!read_rankfile(file_with(input)).empty(), "no ranks"); }

void parse_node_list(std::string_view input) {
  for (const std::string& name : expand_node_list(input)) require_harmless(name);
}

void parse_parameters(std::string_view input) {
  const Parameters scratch;
  assign_from_file(scratch.registry, file_with(input));
}

std::string body_of(Message message) {
  return encode({{1, 2}, 3, std::move(message)}).substr(frame_header_bytes);
}

void parse_message(std::string_view input) {
  require(encode(decode(input)).substr(frame_header_bytes) == input, "a message has changed");
}

void parse_bundle(std::string_view input) {
  require(bundle(unbundle(input)) == input, "a bundle has changed");
}

}  // namespace

bool Target::accepts(std::string_view input) const try {
  parse(input);
  return true;
} catch (const Error& error) {
  require(*error.what() != '\0', "an error has no message");
  return false;
}

const std::vector<Target>& targets() {
  static const std::vector<Target> all = {
      {"command_line",
       parse_words,
       {"-n 4 --host a:2,me@b --map-by ppr:2:socket:PE=2 --bind-to core -x A=1 app x : -np 2 -env B 2 other",
        "--mca eager_limit 4K --bind-to user:0+1,2-3 --timeout 5 --stdin 1 --output tag -ppn 2 -genv A=1 app",
        "--hostfile file --map-by node -n 5 app\na slots=2\nb", "--app file\n-n 2 app\n-H a,b other",
        "-H a,b --rankfile file app\nrank 0=+n1 slot=0\nrank 1=a slot=1:0-2"}},
      {"hostfile",
       parse_hostfile,
       {"a slots=4 max_slots = 8\r\nme@b:2 # two\n[fd00::1]:4\n",
        "\xEF\xBB\xBF"
        "c user=me port=22\nc\n"}},
      {"rankfile", parse_rankfile, {"rank 1=a slot=1:0-2\nRANK 0 = +n1 slots=0,2;1:*\n"}},
      {"node_list", parse_node_list, {"gpu[01-03,7],login,rack[1-2]n[1-8]"}},
      {"parameters",
       parse_parameters,
       {"eager_limit = 128 KiB\n# no\nlanes=2\r\ntransport = 'ucx'\ncheck = on"}},
      {"message",
       parse_message,
       {body_of(PrepareJob{1, "job", {.apps = {{.command = {"app", "x"}}}}, {{}, {"a"}, {0, 0}, {2}}, {0}}),
        body_of(Setup{{.environment = {{"A", "1"}}, .terminal = Terminal{}}, {{1, "a"}}}),
        body_of(Fence{1, {0, 2}, 0, "data"}), body_of(Publish{{{"a", "b"}, {"c", "d"}}})}},
      {"bundle", parse_bundle, {bundle({"ucx", "", "address"})}}};
  return all;
}

}  // namespace skua::fuzz
