#include "pmix/launcher/node/node.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>

#include "pmix/launcher/placement/mapping.hpp"
#include "pmix/launcher/system/output.hpp"

namespace skua::launcher {
namespace {

constexpr Milliseconds patience_with_hosts(2000);

}  // namespace

Node::Node(EventLoop& loop, Tree& tree, Agents& agents, OutputCollector& output, const Ground& ground,
           Task on_done)
    : loop_(loop),
      tree_(tree),
      agents_(agents),
      output_(output),
      ground_(ground),
      on_done_(std::move(on_done)) {
  const Placement& placement = ground.setup.settings.placement;
  cpu_failure_ = attempt([&] { keep_to_allowed_cpus(topology_, placement); });
  pass_news_to(loop, *this);
  start_pmix_server(topology_, ground.setup.self().name);

  tree.on<PrepareJob>([this](const PrepareJob& order) { prepare(order); });
  tree.on<StartJob>([this](const StartJob& order) {
    if (shares_.contains(order.job)) start(shares_.at(order.job));
  });
  tree.on<SignalJob>([this](const SignalJob& order) {
    if (shares_.contains(order.job)) shares_.at(order.job).signal_ranks(order.signal);
  });
  tree.on<ForgetJob>([this](const ForgetJob& order) { shares_.erase(order.job); });
  tree.on<Finish>([this](const Finish& order) { finish(order); });
  loop.post([this, &placement] { tell_head(NodeReady{rank_capacity(topology_, placement)}); });
}

const Share* Node::find_share(const std::string& name) const {
  const auto entry =
      std::ranges::find_if(shares_, [&](const auto& job) { return job.second.order.name == name; });
  return entry != shares_.end() ? &entry->second : nullptr;
}

void Node::joined(int job, int rank) {
  if (!shares_.contains(job)) return;
  const pmix::RankStatus* status = shares_.at(job).status_of(rank);
  tell_head(RankJoined{job, rank, status != nullptr ? status->returns.load() : 0});
}

void Node::fence(const std::string& name, Fence fence, Reply reply) {
  if (const Share* share = find_share(name)) exchange_.fence(*share, std::move(fence), std::move(reply));
}

void Node::fetch(const std::string& name, Fetch fetch, Reply reply) {
  if (const Share* share = find_share(name)) exchange_.fetch(*share, std::move(fetch), std::move(reply));
}

void Node::prepare(const PrepareJob& order) {
  Share& share = shares_.try_emplace(order.job, order, tree_.self()).first->second;
  if (!share.has_ranks_here()) return;
  StepDone done{order.job};
  done.failure = attempt([&] {
    check_ground(share);
    share.prepare(topology_, ground_.inherited);
    std::size_t rank_count = share.plan.ranks.size();
    for (const auto& [job, other] : shares_) rank_count += other.running_ranks();
    allow_files_for(rank_count, ground_.inheritance.open_files);
  });
  if (order.request.report_bindings) {
    for (const RankPlan& rank : share.plan.ranks) done.bindings[rank.rank] = binding_text(rank, topology_);
  }
  tell_head(done);
}

void Node::check_ground(const Share& share) const {
  const JobRequest& request = share.order.request;
  const bool needs_folder = std::ranges::any_of(request.apps, [&](const AppRequest& app) {
    return !(app.folder.empty() ? request.defaults.folder : app.folder).starts_with('/');
  });
  if (cpu_failure_) throw ProgramError{cpu_failure_->message, 1};
  if (ground_.folder_failure && needs_folder) throw ProgramError{ground_.folder_failure->message, 1};
}

void Node::start(Share& share) {
  if (!share.has_ranks_here()) return;
  StepDone done{share.order.job};
  if (share.order.request.action == JobRequest::Action::serve_singleton) {
    adopt_singleton(share);
    return tell_head(done);
  }
  // On mpirun's host the rank reads mpirun's own input, so none of it is buffered or taken on its behalf.
  const auto open_input = [this] {
    return tree_.self() == root_node ? Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) : input_.open();
  };
  done.failure = attempt([&] { share.start(open_input, output_, ground_.inheritance); });
  done.ranks_not_started = static_cast<int>(share.plan.ranks.size() - share.running_ranks());
  tell_head(done);
}

// The singleton is no child of ours. It holds the other end of our standard input for as long as it lives.
void Node::adopt_singleton(const Share& share) {
  std::string contact;
  for (const std::string& entry : environment_entries(share.served.value().contact_variables(0)))
    contact += entry + '\n';
  write_all(STDIN_FILENO, contact + '\n');
  singleton_.emplace(loop_, Event::Readable{STDIN_FILENO}, [this, job = share.order.job] {
    singleton_->stop();
    loop_.post([this, job] { tell_head(RankExited{job}); });
  });
}

void Node::collect_children() {
  int wait_status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
    agents_.collected(child);
    for (auto& [job, share] : shares_) {
      // What the rank has said before is among the posted tasks, and counts first.
      if (const auto rank = share.collect(child))
        loop_.post(
            [this, news = RankExited{job, *rank, wait_status, share.crash_of(*rank)}] { tell_head(news); });
    }
  }
  const bool awaits_agents = stage_ == Stage::awaiting_agents || stage_ == Stage::ending_agents;
  if ((stage_ == Stage::lingering && !has_stragglers()) || (awaits_agents && agents_.are_gone()))
    end_stage(stage_);
}

void Node::signal_ranks(int signal) const {
  for (const auto& [job, share] : shares_) share.signal_ranks(signal);
}

void Node::abandon() const {
  signal_ranks(SIGKILL);
  kill_descendants();
  _exit(1);
}

bool Node::has_stragglers() const {
  return !children_except([this](pid_t child) { return agents_.contains(child); }).empty();
}

void Node::finish(const Finish& order) {
  const bool was_hurried = std::exchange(hurried_, hurried_ || order.hurried);
  if (stage_ <= Stage::lingering) {
    stage_ = Stage::lingering;
    deadline_.start(Milliseconds(order.linger_milliseconds));
    collect_children();
  } else if (hurried_ != was_hurried) {
    limit_stage();
  }
}

void Node::limit_stage() {
  if (stage_ == Stage::awaiting_agents || stage_ == Stage::ending_agents)
    deadline_.start(patience_with_hosts);
  if (stage_ == Stage::awaiting_children && hurried_) deadline_.start(patience_with_hosts);
  if (stage_ == Stage::draining && hurried_) deadline_.start(patience_with_reader);
}

// Does nothing if that stage has ended in another way.
void Node::end_stage(Stage stage) {
  if (stage != stage_ || stage == Stage::done) return;
  stage_ = static_cast<Stage>(static_cast<int>(stage) + 1);
  deadline_.stop();
  limit_stage();
  const Task next = [this, stage = stage_] { end_stage(stage); };
  switch (stage_) {
    case Stage::awaiting_children:
      if (has_stragglers()) tell_head(StragglersKilled{});
      signal_ranks(SIGKILL);
      kill_descendants([this](pid_t child) { return agents_.contains(child); });
      shares_.clear();
      return tree_.await_children(next);
    case Stage::draining: tree_.drop_children(); return output_.drain([this, next] { loop_.post(next); });
    case Stage::ending_agents: agents_.terminate(); [[fallthrough]];
    case Stage::awaiting_agents: return collect_children();
    default: kill_descendants(); return loop_.post(on_done_);
  }
}

}  // namespace skua::launcher
