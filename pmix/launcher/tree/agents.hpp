#pragma once

#include <list>

#include "pmix/launcher/system/event_loop.hpp"
#include "pmix/launcher/system/processes.hpp"
#include "pmix/launcher/tree/messages.hpp"

namespace skua::launcher {

// A running ssh or srun.
class Agent {
 public:
  // Throws if it cannot be started.
  Agent(EventLoop& loop, const std::vector<std::string>& command, const Environment& environment,
        const Inheritance& inheritance);

  // A socket that is its standard input and output.
  Descriptor take_channel() { return std::move(channel_); }
  // Ends it, and gives the end of its standard error as one line, once it has had a moment to write that.
  void hear_out(std::function<void(const std::string& words)> listener);
  void terminate() const;

 private:
  friend class Agents;

  void read_errors();
  void tell_last_words();

  // 0 once it has been collected.
  pid_t process_ = 0;
  Descriptor channel_;
  Pipe errors_ = open_pipe();
  std::string words_;
  bool has_said_all_ = false;
  std::function<void(const std::string&)> listener_;
  Event readable_;
  Event patience_;
};

// A node's children that are not of its ranks.
class Agents {
 public:
  Agents(EventLoop& loop, const Environment& environment, const Inheritance& inheritance)
      : environment(environment), loop_(loop), inheritance_(inheritance) {}

  Agent& start(const std::vector<std::string>& command, const Environment& variables);
  bool contains(pid_t child) const;
  bool are_gone() const;
  void collected(pid_t child);
  void terminate() const;

  // What this node was started with.
  const Environment& environment;

 private:
  EventLoop& loop_;
  const Inheritance& inheritance_;
  std::list<Agent> agents_;
};

// The word as a remote shell must get it.
std::string shell_quoted(const std::string& word);

// The command that starts a daemon on `host`.
std::vector<std::string> remote_shell_command(const Settings& settings, const Contact& host);

}  // namespace skua::launcher
