#include "pmix/launcher/head/inquiry.hpp"

#include <algorithm>

#include "pmix/client/library.hpp"
#include "pmix/launcher/head/view.hpp"
#include "pmix/launcher/node/lookout.hpp"

namespace skua::launcher {
namespace {

// Two would do if every poll that changes something said so. But one that accepts a new channel, say, shows
// only in what the sender does next.
constexpr int rounds_for_proof = 4;
constexpr Milliseconds time_for_links(1000);

}  // namespace

Inquiry::Inquiry(EventLoop& loop, Tree& tree, const std::map<int, Job>& jobs, int milliseconds_between_rounds,
                 Callbacks callbacks)
    : tree_(tree),
      jobs_(jobs),
      time_between_rounds_(milliseconds_between_rounds),
      callbacks_(std::move(callbacks)),
      next_round_(loop, [this] { consider(); }),
      deadline_(loop, [this] { end_round(); }) {
  tree.on<NodeStalled>([this](const NodeStalled& news, Sender from) {
    stalled_nodes_.erase(from.node);
    if (!news.is_stalled) return;
    stalled_nodes_.insert(from.node);
    if (!next_round_.is_started() && !deadline_.is_started()) consider();
  });
  tree.on<Findings>([this](const Findings& findings, Sender from) { add(findings, from.node); });
}

void Inquiry::admit(const Job& job) {
  own_jobs_.insert(static_cast<std::uint32_t>(pmix::job_number(job.name)));
}

void Inquiry::take_view(ViewHandler done) {
  on_view_ = std::move(done);
  next_round_.stop();
  start_round(true);
}

std::set<int> Inquiry::nodes_with_ranks() const {
  std::set<int> nodes;
  for (const auto& [number, job] : jobs_) {
    if (job.stage >= Job::Stage::starting) nodes.insert(job.nodes.begin(), job.nodes.end());
  }
  return nodes;
}

void Inquiry::consider() {
  if (!callbacks_.may_judge()) return;
  const std::set<int> nodes = nodes_with_ranks();
  if (!nodes.empty() && std::ranges::includes(stalled_nodes_, nodes))
    return start_round(equal_rounds_ == rounds_for_proof - 1);
  // Even without news from a node, a job may end and leave only stalled ones.
  next_round_.start(time_between_rounds_);
}

void Inquiry::start_round(bool wants_description) {
  findings_ = {findings_.round + 1};
  awaited_nodes_ = nodes_with_ranks();
  deadline_.start(awaited_nodes_.empty() ? Milliseconds(0) : time_to_describe + time_for_links);
  tree_.send(all_nodes, Survey{findings_.round, wants_description, is_limit_lifted_});
}

void Inquiry::add(const Findings& findings, int node) {
  if (findings.round != findings_.round || awaited_nodes_.erase(node) == 0) return;
  findings_.blocked_ranks += findings.blocked_ranks;
  findings_.signature += findings.signature;
  findings_.balance += findings.balance;
  findings_.holds_back |= findings.holds_back;
  std::ranges::copy(findings.connected_jobs, std::back_inserter(findings_.connected_jobs));
  std::ranges::copy(findings.views, std::back_inserter(findings_.views));
  if (awaited_nodes_.empty()) end_round();
}

bool Inquiry::finds_all_blocked() const {
  int running_ranks = 0;
  for (const auto& [number, job] : jobs_) {
    if (job.stage != Job::Stage::running) return false;
    running_ranks += job.running_ranks;
  }
  return running_ranks > 0 && findings_.blocked_ranks == running_ranks && findings_.balance == 0 &&
         std::ranges::all_of(findings_.connected_jobs, [this](auto job) { return own_jobs_.contains(job); });
}

void Inquiry::end_round() {
  deadline_.stop();
  const bool is_complete = std::exchange(awaited_nodes_, {}).empty();
  if (on_view_) return std::exchange(on_view_, nullptr)(fold_views(jobs_, findings_.views));

  const bool is_unchanged = std::exchange(signature_, findings_.signature) == findings_.signature;
  equal_rounds_ = !is_complete || !finds_all_blocked() ? 0 : is_unchanged ? equal_rounds_ + 1 : 1;
  if (equal_rounds_ < rounds_for_proof) return next_round_.start(time_between_rounds_);
  equal_rounds_ = 0;
  if (!callbacks_.may_judge()) return;
  if (!findings_.holds_back) return callbacks_.on_deadlock(fold_views(jobs_, findings_.views));
  if (!std::exchange(is_limit_lifted_, true)) callbacks_.on_limit_lifted();
  start_round(false);
}

}  // namespace skua::launcher
