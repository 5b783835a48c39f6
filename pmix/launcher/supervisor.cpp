#include "pmix/launcher/supervisor.hpp"

#include <sys/stat.h>

#include <atomic>
#include <filesystem>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "pmix/launcher/daemon.hpp"
#include "pmix/launcher/head/head.hpp"
#include "pmix/launcher/head/printer.hpp"
#include "pmix/launcher/system/guard.hpp"
#include "pmix/launcher/system/output.hpp"

namespace skua::launcher {
namespace {

using SignalHandler = std::function<void(int signal)>;

// What both kinds are made of. Neither is ever destroyed, since other threads use them to the last.
class Supervisor {
 protected:
  Supervisor(const Ground& ground, std::function<void(Output)> sink, Task on_done)
      : agents_(loop_, ground.own_environment, ground.inheritance),
        tree_(loop_, ground.setup, agents_),
        output_(ground.setup.settings.terminal, std::move(sink)),
        node_(loop_, tree_, agents_, output_, ground, std::move(on_done)) {}

  [[noreturn]] void run(const SignalHandler& end, const SignalHandler& pass_on) {
    std::list<Event> signals;
    signals.emplace_back(loop_, Event::Signal{orphaned_signal}, [this] { node_.abandon(); });
    for (const int signal : ending_signals)
      signals.emplace_back(loop_, Event::Signal{signal}, [&end, signal] { end(signal); });
    for (const int signal : passing_signals)
      signals.emplace_back(loop_, Event::Signal{signal}, [&pass_on, signal] { pass_on(signal); });
    sigset_t only_pipe{};
    sigaddset(&only_pipe, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &only_pipe, nullptr);
    if (const auto failure = attempt([this] { loop_.run(); })) report(failure->message);
    node_.abandon();
  }

  EventLoop loop_;
  Agents agents_;
  Tree tree_;
  OutputCollector output_;
  Node node_;
};

class JobSupervisor : Supervisor {
 public:
  JobSupervisor(const JobRequest& request, const Ground& ground)
      : Supervisor(
            ground, [this](const Output& output) { printer_.print(output); },
            [this] { head_.exit_with_verdict(); }),
        head_(loop_, tree_, agents_, output_, request, ground.setup.settings),
        printer_(request.output,
                 [this](int error) { loop_.post([this, error] { head_.output_failed(error); }); }) {
    tree_.on<Output>([this](const Output& output, Sender from) {
      output_.post([this, output, from] {
        printer_.print(output);
        loop_.post([this, from] { tree_.answer(from, {}); });
      });
    });
  }

  [[noreturn]] void run() {
    Supervisor::run(
        [this](int signal) {
          const Failure failure{status_for_signal(signal), "the job was ended by " + signal_text(signal)};
          signal == SIGQUIT ? head_.show_and_interrupt(failure, signal) : head_.interrupt(failure, signal);
        },
        [this](int signal) { head_.signal_ranks(signal); });
  }

 private:
  Head head_;
  // Only the collector's thread uses it.
  Printer printer_;
};

class HostSupervisor : Supervisor {
 public:
  HostSupervisor(Link::Files parent, const Ground& ground)
      : Supervisor(
            ground, [this](Output output) { forward(std::move(output)); },
            [this] { tree_.send(tree_.parent(), Leaving{}); }),
        ground_(ground) {
    // The parent hangs up once it has read all, so nothing is lost by exiting then.
    tree_.attach_parent(std::move(parent), [this] { node_.is_done() ? _exit(0) : node_.abandon(); });
    tree_.grow(std::span(ground.setup.branch).subspan(1));
  }

  [[noreturn]] void run() {
    Supervisor::run(
        [this](int signal) {
          const Setup& setup = ground_.setup;
          tree_.send(root_node,
                     NodesLost{setup.self().node, setup.branch.back().node,
                               concat("host ", setup.self().name, ": its daemon got ", signal_text(signal))});
        },
        [this](int signal) { node_.signal_ranks(signal); });
  }

 private:
  // On the collector's thread, which waits while too much is unwritten. So output never clogs a link.
  void forward(Output output) {
    constexpr std::size_t window = 256 * KiB;
    for (std::size_t bytes = 0; (bytes = unwritten_) >= window;) unwritten_.wait(bytes);
    const std::size_t cost = sizeof(Envelope) + output.text.size();
    unwritten_ += cost;
    loop_.post([this, cost, output = std::move(output)] {
      tree_.ask(root_node, output, [this, cost](const Answer&) {
        unwritten_ -= cost;
        unwritten_.notify_one();
      });
    });
  }

  const Ground& ground_;
  std::atomic<std::size_t> unwritten_ = 0;
};

void become_supervisor(const Ground& ground) {
  allow_files_for(0, ground.inheritance.open_files);
  fork_supervisor(ground.inheritance);
}

// A login shell need not have the path by which this mpirun has found its libraries.
std::vector<std::string> daemon_command(const Environment& inherited) {
  std::vector<std::string> command = {install_prefix() + "/bin/mpirun", std::string(daemon_option)};
  const std::string path = value_in(inherited, "LD_LIBRARY_PATH");
  if (!path.empty()) command.insert(command.begin(), {"env", "LD_LIBRARY_PATH=" + path});
  return command;
}

}  // namespace

Setup setup_for(const JobRequest& request, const Environment& inherited) {
  const mode_t file_mask = umask(0);
  umask(file_mask);
  std::error_code ignored;
  const Settings settings{.environment = inherited,
                          .folder = std::filesystem::current_path(ignored),
                          .file_mask = static_cast<int>(file_mask),
                          .placement = request.placement,
                          .terminal = own_terminal(),
                          .agent = split(*parameters().launcher_agent, " \t"),
                          .daemon_command = daemon_command(inherited),
                          .secret = random_token(),
                          .fanout = *parameters().launcher_fanout,
                          .timeout_seconds = *parameters().launcher_host_timeout,
                          .look_milliseconds = static_cast<int>(
                              divide_up(*parameters().deadlock_wait, Inquiry::steps_to_verdict))};
  if (settings.agent.empty())
    fail(ErrorClass::arg, "launcher_agent is empty, but must be a command such as ssh");
  return {settings, {{root_node, this_host_name()}}};
}

void supervise_job(const JobRequest& request, const Ground& ground) {
  become_supervisor(ground);
  JobSupervisor(request, ground).run();
}

void supervise_host(Link::Files parent, const Ground& ground) {
  become_supervisor(ground);
  HostSupervisor(std::move(parent), ground).run();
}

}  // namespace skua::launcher
