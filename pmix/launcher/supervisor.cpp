#include "pmix/launcher/supervisor.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <cstring>
#include <list>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"
#include "pmix/client/job.hpp"
#include "pmix/launcher/running_job.hpp"

namespace skua::launcher {
namespace {

// As Open MPI's.
constexpr int timeout_status = ETIMEDOUT;
// How long a job that was told to end waits for the reader of its output.
constexpr Milliseconds patience_with_reader(300);
constexpr int first_job = 1;

// A failure ends its own job. The jobs that are connected to it see that for themselves, and abort.
class Supervisor final : RankListener {
 public:
  explicit Supervisor(const Setting& setting) : setting_(setting) {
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
    if (setting.request.timeout_seconds > 0)
      timeout_.start(std::chrono::seconds(setting.request.timeout_seconds));
    pass_news_to(loop_, *this);
  }

  [[noreturn]] void run() {
    RunningJob& job = add_job(setting_.plan);
    if (setting_.request.action == JobRequest::Action::serve_singleton) {
      adopt_singleton(job);
    } else if (const auto failure =
                   attempt([&] { job.start(setting_.request.input_rank, output_, setting_.inheritance); })) {
      record(*failure);
      loop_.post([this] { finish(); });
    }
    sigset_t only_pipe{};
    sigaddset(&only_pipe, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &only_pipe, nullptr);
    loop_.run();
    exit_with_verdict();
  }

 private:
  enum class Phase { running, signalled, lingering, draining };

  static std::optional<Failure> attempt(const Task& start) try {
    start();
    return std::nullopt;
  } catch (const ProgramError& error) {
    return Failure{error.status, error.message};
  } catch (const std::exception& error) {
    return Failure{1, error.what()};
  }

  RunningJob& add_job(const JobPlan& plan) {
    ++last_job_;
    return jobs_.try_emplace(last_job_, last_job_, plan, loop_).first->second;
  }

  // The singleton is no child of ours. It holds the other end of our standard input for as long as it lives.
  void adopt_singleton(const RunningJob& job) {
    std::string contact;
    for (const std::string& entry : environment_entries(job.served.contact_variables(0)))
      contact += entry + '\n';
    write_all(STDIN_FILENO, contact + '\n');
    singleton_.emplace(loop_, Event::Readable{STDIN_FILENO}, [this] {
      singleton_->stop();
      loop_.catch_up();
      if (jobs_.contains(first_job)) rank_exited(first_job, 0, 0);
      collect_children();
    });
  }

  bool spawn(const SpawnRequest& request) override {
    RunningJob* job = nullptr;
    const std::optional<Failure> failure = attempt([&] {
      if (phase_ != Phase::running) fail(ErrorClass::spawn, "mpirun is ending");
      const JobPlan plan =
          plan_spawned_job(setting_.request, request.apps, setting_.plan, setting_.inherited);
      std::size_t rank_count = plan.ranks.size();
      for (const auto& [number, other] : jobs_) rank_count += other.running_ranks();
      allow_files_for(rank_count, setting_.inheritance.open_files);
      job = &add_job(plan);
      job->report_key = request.report_key;
      job->start(-1, output_, setting_.inheritance);
    });
    if (!failure) return true;
    published_names().replace(request.report_key, failure->message);
    if (job != nullptr) {
      job->has_failed = true;
      job->end(SIGKILL);
      if (job->running_ranks() == 0) jobs_.erase(last_job_);
    }
    return false;
  }

  void rank_joined(int job, int rank) override {
    if (jobs_.contains(job)) judge(job, jobs_.at(job).roster.joined(rank));
  }
  void rank_left(int job, int rank) override {
    if (jobs_.contains(job)) jobs_.at(job).roster.left(rank);
  }
  void rank_aborted(int job, int rank, int code, const std::string& reason) override {
    if (!jobs_.contains(job)) return;
    // The failure behind it has been told.
    if (status_ && reason.starts_with(pmix::connected_job_failed)) jobs_.at(job).has_failed = true;
    judge(job, Failure{exit_status_for(code),
                       reason.empty() ? concat("rank ", rank, " aborted the job with code ", code) : reason});
  }

  void rank_exited(int number, int rank, int wait_status) {
    RunningJob& job = jobs_.at(number);
    judge(number, job.roster.exited(rank, wait_status));
    if (job.running_ranks() > 0) return;
    if (!job.has_failed && number != first_job)
      published_names().replace(job.report_key, '\'' + job.program() + "' ended without calling MPI_Init");
    jobs_.erase(number);
    // The other jobs may go on for long.
    if (!jobs_.empty() && !untold_.empty() && !interrupted_) {
      output_.drain([messages = std::exchange(untold_, {})] {
        for (const std::string& message : messages) report(message);
      });
    }
  }

  void collect_children() {
    int wait_status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &wait_status, WNOHANG)) > 0) {
      // What a rank said before it exited counts first.
      loop_.catch_up();
      for (auto& [number, job] : jobs_) {
        const std::optional<int> rank = job.collect(child);
        if (!rank) continue;
        rank_exited(number, *rank, wait_status);
        break;
      }
    }
    if (!jobs_.empty()) return;
    if (child < 0) {
      finish();
    } else if (phase_ == Phase::running) {
      phase_ = Phase::lingering;
      deadline_.start(
          Milliseconds(was_cut_short_ ? *parameters().launcher_kill_delay : *parameters().launcher_linger));
    }
  }

  // Only a job's first failure is told: to its parent if that still waits for it, or else to the user.
  void judge(int number, std::optional<Failure> failure) {
    if (!failure) return;
    RunningJob& job = jobs_.at(number);
    if (failure->ends_job) job.end_soon();
    if (std::exchange(job.has_failed, true) || interrupted_) return;
    if (number != first_job)
      failure->message = concat("spawned job '", job.program(), "': ", failure->message);
    if (published_names().replace(job.report_key, failure->message)) return job.end_soon();
    was_cut_short_ |= failure->ends_job;
    record(*failure);
  }

  void record(const Failure& failure) {
    if (!status_) status_ = failure.status;
    if (!failure.message.empty()) untold_.push_back(failure.message);
  }

  void interrupt(const Failure& failure, int signal) {
    if (!status_) record(failure);
    interrupted_ = true;
    if (phase_ == Phase::draining) {
      loop_.stop();
    } else if (std::exchange(phase_, Phase::signalled) != Phase::signalled) {
      for (auto& [number, job] : jobs_) job.end(signal);
      deadline_.start(Milliseconds(*parameters().launcher_kill_delay));
    }
  }

  void output_failed(int error) {
    // Nobody reads on, as in `mpirun ... | head`. Ending in silence is the custom.
    if (error == EPIPE) return interrupt({status_for_signal(SIGPIPE)}, SIGTERM);
    if (!status_) record({1, concat("some output of the job is lost: ", std::strerror(error))});
  }

  void signal_ranks(int signal) {
    for (const auto& [number, job] : jobs_) job.signal_ranks(signal);
  }

  void deadline_passed() {
    if (phase_ == Phase::draining) return loop_.stop();
    if (phase_ == Phase::lingering && !status_) {
      record({0, "killed background processes that outlasted the ranks; see the parameter launcher_linger"});
    }
    finish();
  }

  void kill_all() {
    signal_ranks(SIGKILL);
    kill_descendants();
  }

  void finish() {
    if (phase_ == Phase::draining) return;
    phase_ = Phase::draining;
    kill_all();
    jobs_.clear();
    timeout_.stop();
    deadline_.stop();
    if (interrupted_) deadline_.start(patience_with_reader);
    output_.drain([this] { loop_.post([this] { loop_.stop(); }); });
  }

  [[noreturn]] void abandon() {
    kill_all();
    _exit(1);
  }

  [[noreturn]] void exit_with_verdict() {
    pollfd errors{STDERR_FILENO, POLLOUT};
    // Unlike a write, this wait ends on a signal.
    const int patience = interrupted_ ? static_cast<int>(patience_with_reader.count()) : -1;
    for (const std::string& message : untold_) {
      if (poll(&errors, 1, patience) > 0) report(message);
    }
    // No destructor may wait for the threads of PMIx and of the forwarder.
    _exit(status_.value_or(0));
  }

  const Setting& setting_;
  Phase phase_ = Phase::running;
  bool interrupted_ = false;
  bool was_cut_short_ = false;
  // That of the first failure.
  std::optional<int> status_;
  std::vector<std::string> untold_;

  EventLoop loop_;
  std::map<int, RunningJob> jobs_;
  int last_job_ = first_job - 1;
  std::list<Event> signals_;
  std::optional<Event> singleton_;
  Event deadline_{loop_, [this] { deadline_passed(); }};
  Event timeout_{loop_, [this] {
                   interrupt({timeout_status,
                              concat("the job timed out after ", setting_.request.timeout_seconds, " s")},
                             SIGTERM);
                 }};
  OutputForwarder output_{setting_.request.output,
                          [this](int error) { loop_.post([this, error] { output_failed(error); }); }};
};

}  // namespace

void report(std::string_view message) {
  write_all(STDERR_FILENO, concat(program_invocation_short_name, ": ", message, '\n'));
}

void supervise(const Setting& setting) { Supervisor(setting).run(); }

}  // namespace skua::launcher
