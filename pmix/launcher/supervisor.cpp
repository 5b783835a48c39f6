#include "pmix/launcher/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <cstring>
#include <list>
#include <map>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"
#include "pmix/launcher/output.hpp"
#include "pmix/launcher/roster.hpp"
#include "pmix/launcher/server.hpp"

namespace skua::launcher {
namespace {

// As Open MPI's.
constexpr int timeout_status = ETIMEDOUT;
// Ranks often fail together, and the one that prints why need not be the first to exit.
constexpr Milliseconds time_for_last_words(100);
// How long a job that was told to end waits for the reader of its output.
constexpr Milliseconds patience_with_reader(300);

class Supervisor final : RankListener {
 public:
  Supervisor(const JobRequest& request, const JobPlan& plan) : request_(request), plan_(plan) {
    signals_.emplace_back(loop_, Event::Signal{SIGCHLD}, [this] { collect_children(); });
    signals_.emplace_back(loop_, Event::Signal{orphaned_signal}, [this] { abandon(); });
    for (const int signal : ending_signals) {
      signals_.emplace_back(loop_, Event::Signal{signal}, [this, signal] {
        interrupt({status_for_signal(signal), "the job was ended by " + signal_text(signal)}, signal);
      });
    }
    for (const int signal : passing_signals) {
      signals_.emplace_back(loop_, Event::Signal{signal}, [this, signal] { signal_ranks(signal); });
    }
    if (request.timeout_seconds > 0) timeout_.start(std::chrono::seconds(request.timeout_seconds));
  }

  [[noreturn]] void run(const Inheritance& inheritance) {
    try {
      for (int rank = 0; rank < size(); ++rank) start_rank(rank, inheritance);
    } catch (const ProgramError& error) {
      fail_to_start({error.status, error.message});
    } catch (const Error& error) {
      fail_to_start({1, error.what()});
    }
    sigset_t only_pipe{};
    sigaddset(&only_pipe, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &only_pipe, nullptr);
    loop_.run();
    exit_with_verdict();
  }

 private:
  enum class Phase { running, failing, signalled, lingering, draining };

  int size() const { return static_cast<int>(plan_.ranks.size()); }

  void start_rank(int rank, const Inheritance& inheritance) {
    const App& app = plan_.apps[plan_.ranks[rank].app_number];
    Environment environment = app.environment;
    override_with(environment, rank_variables(rank, size(), rank, size()));
    override_with(environment, served_.contact_variables(rank));
    // One rank reads mpirun's own input, so none of it is buffered or taken on the rank's behalf.
    const int input = rank == request_.input_rank ? STDIN_FILENO : no_input_.get();
    const Descriptor output = output_.open_stream(rank, STDOUT_FILENO);
    const Descriptor errors = output_.open_stream(rank, STDERR_FILENO);
    const std::array files = {input, output.get(), errors.get()};
    running_[start_process(app, environment, plan_.ranks[rank].cpus, files, inheritance)] = rank;
  }

  void fail_to_start(Failure failure) {
    failure_ = std::move(failure);
    loop_.post([this] { finish(); });
  }

  void rank_joined(int rank) override { judge(roster_.joined(rank)); }
  void rank_left(int rank) override { roster_.left(rank); }
  void rank_aborted(int rank, int code, const std::string& reason) override {
    const std::string message =
        reason.empty() ? concat("rank ", rank, " aborted the job with code ", code) : reason;
    judge(Failure{exit_status_for(code), message});
  }

  void collect_children() {
    int wait_status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &wait_status, WNOHANG)) > 0) {
      // What a rank said before it exited counts first.
      loop_.catch_up();
      if (const auto rank = running_.extract(child)) judge(roster_.exited(rank.mapped(), wait_status));
    }
    if (!roster_.all_exited()) return;
    if (child < 0) {
      finish();
    } else if (phase_ == Phase::running) {
      phase_ = Phase::lingering;
      deadline_.start(Milliseconds(*parameters().launcher_linger));
    }
  }

  void judge(const std::optional<Failure>& failure) {
    if (!failure) return;
    if (!failure_) failure_ = failure;
    if (failure->ends_job && phase_ == Phase::running) {
      phase_ = Phase::failing;
      deadline_.start(time_for_last_words);
    }
  }

  void interrupt(const Failure& failure, int signal) {
    if (!failure_) failure_ = failure;
    interrupted_ = true;
    if (phase_ == Phase::draining) {
      loop_.stop();
    } else if (phase_ != Phase::signalled) {
      end_ranks(signal);
    }
  }

  void output_failed(int error) {
    // Nobody reads on, as in `mpirun ... | head`. Ending in silence is the custom.
    if (error == EPIPE) return interrupt({status_for_signal(SIGPIPE)}, SIGTERM);
    judge(Failure{1, concat("some output of the job is lost: ", std::strerror(error)), false});
  }

  void signal_ranks(int signal) {
    for (const auto& [process, rank] : running_) {
      // The signal is for all of the rank's group, if the rank has stayed in it.
      if (kill(-process, signal) != 0) kill(process, signal);
    }
  }

  void end_ranks(int signal) {
    phase_ = Phase::signalled;
    signal_ranks(signal);
    signal_ranks(SIGCONT);
    deadline_.start(Milliseconds(*parameters().launcher_kill_delay));
  }

  void deadline_passed() {
    if (phase_ == Phase::failing) return end_ranks(SIGTERM);
    if (phase_ == Phase::draining) return loop_.stop();
    if (phase_ == Phase::lingering && !failure_) {
      failure_ = {0,
                  "killed background processes that outlasted the ranks; see the parameter launcher_linger"};
    }
    finish();
  }

  void kill_all() {
    signal_ranks(SIGKILL);
    running_.clear();
    kill_descendants();
  }

  void finish() {
    if (phase_ == Phase::draining) return;
    phase_ = Phase::draining;
    kill_all();
    timeout_.stop();
    deadline_.stop();
    if (interrupted_) deadline_.start(patience_with_reader);
    output_.finish([this] { loop_.post([this] { loop_.stop(); }); });
  }

  [[noreturn]] void abandon() {
    kill_all();
    _exit(1);
  }

  [[noreturn]] void exit_with_verdict() {
    pollfd errors{STDERR_FILENO, POLLOUT};
    // Unlike a write, this wait ends on a signal.
    const int patience = interrupted_ ? static_cast<int>(patience_with_reader.count()) : -1;
    if (failure_ && !failure_->message.empty() && poll(&errors, 1, patience) > 0) report(failure_->message);
    // No destructor may wait for the threads of PMIx and of the forwarder.
    _exit(failure_ ? failure_->status : 0);
  }

  const JobRequest& request_;
  const JobPlan& plan_;
  Phase phase_ = Phase::running;
  bool interrupted_ = false;
  // The first one.
  std::optional<Failure> failure_;
  Roster roster_{size()};
  std::map<pid_t, int> running_;

  EventLoop loop_;
  std::list<Event> signals_;
  Event deadline_{loop_, [this] { deadline_passed(); }};
  Event timeout_{loop_, [this] {
                   interrupt(
                       {timeout_status, concat("the job timed out after ", request_.timeout_seconds, " s")},
                       SIGTERM);
                 }};
  ServedJob served_{plan_, loop_, *this};
  Descriptor no_input_{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  OutputForwarder output_{request_.output,
                          [this](int error) { loop_.post([this, error] { output_failed(error); }); }};
};

}  // namespace

void report(std::string_view message) {
  write_all(STDERR_FILENO, concat(program_invocation_short_name, ": ", message, '\n'));
}

void supervise(const JobRequest& request, const JobPlan& plan, const Inheritance& inheritance) {
  Supervisor(request, plan).run(inheritance);
}

}  // namespace skua::launcher
