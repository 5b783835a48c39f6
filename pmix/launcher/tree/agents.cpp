#include "pmix/launcher/tree/agents.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <span>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::launcher {
namespace {

constexpr Milliseconds time_for_last_words(1000);
constexpr std::size_t kept_bytes = KiB;
constexpr std::size_t kept_lines = 3;

std::string last_lines(const std::string& text) {
  const std::vector<std::string> lines = split(text, "\r\n");
  std::string joined;
  for (const std::string& line : std::span(lines).last(std::min(lines.size(), kept_lines)))
    joined += (joined.empty() ? "" : "; ") + line;
  return joined;
}

}  // namespace

Agent::Agent(EventLoop& loop, const std::vector<std::string>& command, const Environment& environment,
             const Inheritance& inheritance)
    : readable_(loop, Event::Readable{errors_.reader.get()}, [this] { read_errors(); }),
      patience_(loop, [this] { tell_last_words(); }) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_system("cannot open a socket");
  channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const Descriptor errors = std::move(errors_.writer);
  const App app{find_program(command.at(0), value_in(environment, "PATH") + ":/usr/bin:/bin", ""), command};
  process_ = start_process(app, environment, {}, {far_end.get(), far_end.get(), errors.get()}, inheritance);
}

void Agent::read_errors() {
  std::array<char, kept_bytes> block{};
  const ssize_t count = read(errors_.reader.get(), block.data(), block.size());
  if (count > 0) {
    words_.append(block.data(), count);
    if (words_.size() > kept_bytes) words_.erase(0, words_.size() - kept_bytes);
  } else {
    readable_.stop();
    has_said_all_ = true;
    if (listener_) tell_last_words();
  }
}

void Agent::hear_out(std::function<void(const std::string&)> listener) {
  listener_ = std::move(listener);
  patience_.start(has_said_all_ ? Milliseconds(0) : time_for_last_words);
}

void Agent::tell_last_words() {
  patience_.stop();
  terminate();
  std::exchange(listener_, nullptr)(last_lines(words_));
}

void Agent::terminate() const {
  if (process_ != 0) kill(process_, SIGTERM);
}

Agent& Agents::start(const std::vector<std::string>& command, const Environment& variables) {
  return agents_.emplace_back(loop_, command, variables, inheritance_);
}

bool Agents::contains(pid_t child) const { return std::ranges::count(agents_, child, &Agent::process_) > 0; }

bool Agents::are_gone() const {
  return std::ranges::count(agents_, 0, &Agent::process_) == std::ssize(agents_);
}

void Agents::collected(pid_t child) {
  for (Agent& agent : agents_) {
    if (agent.process_ == child) agent.process_ = 0;
  }
}

void Agents::terminate() const {
  for (const Agent& agent : agents_) agent.terminate();
}

// A plain word stays as it is, for agents that use no shell.
std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char character) {
    return std::isalnum(character) != 0 ||
           std::string_view("/._-+:=").find(static_cast<char>(character)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  // To csh, an exclamation mark is special even in quotes.
  for (const char character : word)
    quoted += character == '\'' || character == '!' ? concat("'\\", character, '\'') : concat(character);
  return quoted + '\'';
}

std::vector<std::string> remote_shell_command(const Settings& settings, const Contact& host) {
  std::vector<std::string> command = settings.agent;
  if (('/' + command.at(0)).ends_with("/ssh")) {
    // Nobody can answer a prompt, and a new master connection would outlive the job. ssh gives up first,
    // since it knows the cause. Of two settings it takes the first, which is the user's.
    command.insert(command.end(),
                   {"-x", "-T", "-oBatchMode=yes", "-oControlMaster=no", "-oLogLevel=ERROR",
                    concat("-oConnectTimeout=", std::max(settings.timeout_seconds * 3 / 4, 1))});
  }
  if (host.port != 0) command.insert(command.end(), {"-p", concat(host.port)});
  command.push_back(host.user.empty() ? host.name : host.user + '@' + host.name);
  for (const std::string& word : settings.daemon_command) command.push_back(shell_quoted(word));
  return command;
}

}  // namespace skua::launcher
