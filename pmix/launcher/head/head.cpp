#include "pmix/launcher/head/head.hpp"

#include <pmix_common.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"
#include "pmix/client/job.hpp"
#include "pmix/client/library.hpp"
#include "pmix/launcher/head/view.hpp"
#include "pmix/launcher/system/output.hpp"

namespace skua::launcher {
namespace {

// As Open MPI's.
constexpr int timeout_status = ETIMEDOUT;
constexpr int first_job = 1;

void name_the_job(Failure& failure, const Job& job) {
  if (job.number != first_job)
    failure.message = concat("spawned job '", job.program(), "': ", failure.message);
}

}  // namespace

Head::Head(EventLoop& loop, Tree& tree, Agents& agents, OutputCollector& output, const JobRequest& request,
           const Settings& settings)
    : loop_(loop),
      tree_(tree),
      output_(output),
      request_(request),
      machines_(loop, tree, agents, settings, request.allocation),
      last_job_(first_job),
      timeout_(loop,
               [this] {
                 show_and_interrupt(
                     {timeout_status, concat("the job timed out after ", request_.timeout_seconds, " s")},
                     SIGTERM);
               }),
      inquiry_(loop, tree, jobs_, settings.look_milliseconds, inquiry_callbacks()) {
  if (request.timeout_seconds > 0) timeout_.start(std::chrono::seconds(request.timeout_seconds));
  jobs_.try_emplace(first_job, first_job, request, loop, tree);
  follow_ranks();
  tree.on<Spawn>([this](const Spawn& order, Sender from) { spawn(order, from); });
  tree.on<NodeReady>([this](const NodeReady& news, Sender from) {
    machines_.ready(from.node, news.capacity);
    place_jobs();
  });
  tree.on<NodesLost>([this](const NodesLost& loss) { nodes_lost(loss); });
  tree.on<StepDone>([this](const StepDone& done, Sender from) {
    if (jobs_.contains(done.job)) step_done(jobs_.at(done.job), done, from.node);
  });
  tree.on<StragglersKilled>([this](const StragglersKilled&) {
    if (!status_)
      record({0, "killed background processes that outlasted the ranks; see the parameter launcher_linger"});
  });
}

template <class News>
void Head::on_news_of_job(const std::function<void(Job&, const News&)>& handler) {
  tree_.on<News>([this, handler](const News& news) {
    if (jobs_.contains(news.job)) handler(jobs_.at(news.job), news);
  });
}

void Head::follow_ranks() {
  on_news_of_job<RankJoined>([this](Job& job, const RankJoined& news) {
    judge(job, job.roster.value().joined(news.rank, news.returns));
  });
  on_news_of_job<RankLeft>([](Job& job, const RankLeft& news) { job.roster.value().left(news.rank); });
  on_news_of_job<RankAborted>([this](Job& job, const RankAborted& news) {
    // The failure behind it has been told.
    if (status_ && news.reason.starts_with(pmix::connected_job_failed)) job.has_failed = true;
    judge(job, Failure{exit_status_for(news.code),
                       news.reason.empty()
                           ? concat(job.layout.rank_text(news.rank), " aborted the job with code ", news.code)
                           : news.reason});
  });
  on_news_of_job<RankExited>([this](Job& job, const RankExited& news) {
    rank_exited(job, news);
    if (job.is_over()) retire(job);
  });
}

void Head::note_tolerance(std::uint64_t process) {
  for (auto& [number, job] : jobs_) {
    const std::uint64_t rank = process - pmix::job_number(job.name);
    if (job.roster && std::cmp_less(rank, job.layout.size()))
      job.roster->became_tolerant(static_cast<int>(rank));
  }
}

// A spawned job that has yet to meet its parent fails as a whole, and so does the spawn.
bool Head::tolerates_deaths(const Job& job) const {
  return job.roster.value().is_tolerant() && !job.is_ending() && !names_.contains(job.report_key);
}

void Head::rank_exited(Job& job, const RankExited& news) {
  const int rank = news.rank;
  const int wait_status = news.wait_status;
  Roster& roster = job.roster.value();
  if (roster.has_exited(rank)) return;
  const bool has_died = roster.is_in_mpi(rank);
  std::optional<Failure> failure = roster.exited(rank, wait_status);
  if (failure && !news.crash.empty() && !std::exchange(has_shown_crash_, true))
    failure->message += present_crash(news.crash);
  --job.running_ranks;
  has_finalized_rank_ |= !has_died;
  if (roster.has_been_tolerant()) bulletin_.tell_of_end(job.name, rank, has_died);
  const bool is_death = has_died || WIFSIGNALED(wait_status);
  if (!failure || !tolerates_deaths(job) || !is_death) return judge(job, failure);
  name_the_job(*failure, job);
  survive(*failure);
}

void Head::survive(const Failure& death) {
  if (!death_status_) death_status_ = death.status;
  // A stack trace may follow the first line.
  std::string text = death.message;
  text.insert(std::min(text.find('\n'), text.size()), "; the others go on");
  output_.post([text] { report(text); });
}

void Head::survive(Job& job, const NodesLost& loss) {
  Roster& roster = job.roster.value();
  for (int rank = 0; rank < job.layout.size(); ++rank) {
    const int node = job.nodes[job.layout.host_of_rank[rank]];
    if (!loss.includes(node) || roster.has_exited(rank)) continue;
    roster.exited(rank, SIGKILL);
    --job.running_ranks;
    bulletin_.tell_of_end(job.name, rank, true);
    survive({1, concat(job.layout.rank_text(rank), " is lost with ", loss.message)});
  }
  if (job.is_over()) retire(job);
}

Inquiry::Callbacks Head::inquiry_callbacks() {
  return {// After a failure ranks are about to hear of it, in ways that no round counts.
          .may_judge = [this] { return !is_ending_ && !was_cut_short_ && !bulletin_.has_notices(); },
          .on_deadlock =
              [this](const std::string& view) {
                record({1, "deadlock: every rank is waiting, and no message is on its way" + view});
                end_jobs(SIGTERM);
              },
          .on_limit_lifted =
              [this] {
                output_.post([] {
                  report(
                      "all ranks were waiting, some for room at a receiver; unexpected_limit is lifted for "
                      "the rest of the job");
                });
              }};
}

void Head::place_jobs() {
  for (auto entry = jobs_.begin(); entry != jobs_.end() && machines_.is_settled();) {
    Job& job = (entry++)->second;
    if (job.stage != Job::Stage::finding_hosts) continue;
    if (const auto failure = attempt([&] { job.find_hosts(machines_); })) fail_to_start(job, *failure);
  }
}

void Head::spawn(const Spawn& order, Sender parent) {
  const std::optional<Failure> failure = attempt([&] {
    if (is_ending_) fail(ErrorClass::spawn, "mpirun is ending");
    JobRequest request = spawned_request(request_, order.apps, free_slots(parent.node));
    request.universe_size = first_universe_;
    ++last_job_;
    Job& job = jobs_.try_emplace(last_job_, last_job_, std::move(request), loop_, tree_).first->second;
    job.parent = parent;
    job.report_key = order.report_key;
    job.outer_ranks = first_size_;
  });
  if (!failure) return place_jobs();
  report_to_parent(order.report_key, failure->message);
  tree_.answer(parent, {PMIX_ERR_JOB_FAILED_TO_LAUNCH});
}

// The first job's slots that no living job has taken, and then the parent's host without end.
std::vector<Host> Head::free_slots(int parent_node) const {
  std::map<int, int> taken;
  for (const auto& [number, job] : jobs_) {
    if (job.stage == Job::Stage::finding_hosts) continue;
    for (const int host : job.layout.host_of_rank) ++taken[job.nodes[host]];
  }
  std::vector<Host> hosts;
  for (Host host :
       slots_for(request_, request_.apps[0], [this](const Host& open) { return machines_.capacity(open); })) {
    int& left = taken[machines_.node_of(host).value_or(all_nodes)];
    const int used = std::min(left, host.slots);
    left -= used;
    host.slots -= used;
    if (host.slots > 0) hosts.push_back(host);
  }
  hosts.emplace_back(machines_.host(parent_node)).slots = most_ranks;
  return hosts;
}

void Head::step_done(Job& job, const StepDone& done, int node) {
  if (std::optional<Failure> failure = done.failure) {
    if (node != root_node || job.nodes.size() > 1)
      failure->message = concat("host ", node == root_node ? this_host_name() : machines_.host(node).name,
                                ": ", failure->message);
    const bool has_no_ranks = job.stage == Job::Stage::preparing;
    fail_to_start(job, *failure);
    if (has_no_ranks) return;
  }
  if (!job.count(done)) return;
  if (job.stage == Job::Stage::starting) {
    inquiry_.admit(job);
    report_bindings(job);
    if (job.number != first_job) return;
    first_size_ = job.layout.size();
    first_universe_ = job.layout.universe_size;
    if (request_.input_rank < 0) return;
    const int reader = job.nodes[job.layout.host_of_rank[request_.input_rank]];
    if (reader != root_node) forward_input(loop_, tree_, reader);
  } else {
    if (const auto parent = std::exchange(job.parent, std::nullopt)) tree_.answer(*parent, {PMIX_SUCCESS});
    if (job.is_over()) retire(job);
  }
}

void Head::report_bindings(Job& job) {
  for (const auto& [rank, text] : std::exchange(job.bindings, {})) {
    const std::string& host = job.layout.host_names[job.layout.host_of_rank.at(rank)];
    output_.post([line = concat("rank ", rank, " on ", host, ' ', text)] { report(line); });
  }
}

// If none of its ranks can have started, the job is gone afterwards.
void Head::fail_to_start(Job& job, const Failure& failure) {
  if (!std::exchange(job.has_failed, true) && !is_ending_) {
    if (job.number == first_job) {
      record(failure);
      was_cut_short_ = true;
    } else {
      report_to_parent(job.report_key, failure.message);
    }
  }
  if (const auto parent = std::exchange(job.parent, std::nullopt))
    tree_.answer(*parent, {PMIX_ERR_JOB_FAILED_TO_LAUNCH});
  job.stage < Job::Stage::starting ? retire(job) : job.end(SIGKILL);
}

// The loss of a host that runs no rank fails only the jobs that were about to use it.
void Head::nodes_lost(const NodesLost& loss) {
  machines_.lost(loss);
  if (jobs_.empty() && !status_) record({1, loss.message + "; some of its output may be lost"});
  bool had_ranks = false;
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    Job& job = (entry++)->second;
    if (!job.uses_any(loss)) continue;
    if (job.stage == Job::Stage::running && tolerates_deaths(job)) {
      survive(job, loss);
      continue;
    }
    had_ranks |= job.stage >= Job::Stage::starting;
    if (job.stage < Job::Stage::starting) fail_to_start(job, {1, loss.message});
  }
  if (!had_ranks) return place_jobs();
  // Ranks that have noticed the loss may have failed first, but this is the cause.
  if (!std::exchange(has_lost_host_, true) && !interrupted_) record({1, loss.message});
  end_jobs(SIGTERM);
}

void Head::retire(Job& job) {
  const int number = job.number;
  if (!job.has_failed && number != first_job)
    report_to_parent(job.report_key, '\'' + job.program() + "' ended without calling MPI_Init");
  tree_.send(all_nodes, ForgetJob{number});
  jobs_.erase(number);
  if (jobs_.empty())
    return finish(was_cut_short_ ? *parameters().launcher_kill_delay : *parameters().launcher_linger);
  // The other jobs may go on for long.
  if (untold_.empty() || is_ending_) return;
  output_.drain([messages = std::exchange(untold_, {})] {
    for (const std::string& message : messages) report(message);
  });
}

// Only a job's first failure is told: to its parent if that still waits for it, or else to the user.
void Head::judge(Job& job, std::optional<Failure> failure) {
  if (!failure) return;
  if (failure->ends_job) job.end_soon();
  if (std::exchange(job.has_failed, true) || is_ending_) return;
  name_the_job(*failure, job);
  if (report_to_parent(job.report_key, failure->message)) return job.end_soon();
  was_cut_short_ |= failure->ends_job;
  record(*failure);
}

void Head::record(const Failure& failure) {
  if (!status_) status_ = failure.status;
  if (!failure.message.empty()) untold_.push_back(failure.message);
}

void Head::interrupt(const Failure& failure, int signal) {
  if (!status_) record(failure);
  const bool is_first = !std::exchange(interrupted_, true);
  if (!jobs_.empty()) return end_jobs(signal);
  if (is_first) finish(*parameters().launcher_kill_delay);
}

void Head::show_and_interrupt(const Failure& failure, int signal) {
  if (is_ending_ || inquiry_.is_taking_view()) return interrupt(failure, signal);
  // Whatever happens meanwhile, this is why the job ends. The view follows this message.
  record(failure);
  inquiry_.take_view([this, failure, signal](const std::string& view) {
    const auto told = std::ranges::find(untold_, failure.message);
    if (told != untold_.end()) *told += view;
    interrupt(failure, signal);
  });
}

void Head::end_jobs(int signal) {
  if (std::exchange(is_ending_, true)) return;
  was_cut_short_ = true;
  deadline_.start(Milliseconds(*parameters().launcher_kill_delay));
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    Job& job = (entry++)->second;
    job.stage < Job::Stage::starting ? fail_to_start(job, {}) : job.end(signal);
  }
}

void Head::output_failed(int error) {
  // Nobody reads on, as in `mpirun ... | head`. Ending in silence is the custom.
  if (error == EPIPE) return interrupt({status_for_signal(SIGPIPE)}, SIGTERM);
  if (!status_) record({1, concat("some output of the job is lost: ", std::strerror(error))});
}

void Head::signal_ranks(int signal) const {
  for (const auto& [number, job] : jobs_) job.signal_ranks(signal);
}

void Head::finish(int linger_milliseconds) {
  is_ending_ = true;
  jobs_.clear();
  timeout_.stop();
  tree_.send(all_nodes, Finish{linger_milliseconds, interrupted_});
}

void Head::exit_with_verdict() {
  pollfd errors{STDERR_FILENO, POLLOUT};
  // Unlike a write, this wait ends on a signal.
  const int patience = interrupted_ ? static_cast<int>(patience_with_reader.count()) : -1;
  for (const std::string& message : untold_) {
    if (poll(&errors, 1, patience) > 0) report(message);
  }
  // No destructor may wait for the threads of PMIx and of the collector.
  _exit(status_.value_or(has_finalized_rank_ ? 0 : death_status_.value_or(0)));
}

}  // namespace skua::launcher
