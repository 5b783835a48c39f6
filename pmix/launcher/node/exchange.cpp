#include "pmix/launcher/node/exchange.hpp"

#include <pmix_common.h>

#include <algorithm>

namespace skua::launcher {
namespace {

// PMIx tells only of a rank's first commit, so a later one has to be looked for.
constexpr Milliseconds time_between_looks(10);
// Nor does it ever answer for a rank that has exited without one.
constexpr std::chrono::seconds patience_after_exit(5);

}  // namespace

Exchange::Exchange(EventLoop& loop, Tree& tree, const Shares& shares)
    : tree_(tree), shares_(shares), reminder_(loop, [this] { look_again(); }) {
  tree.on<Fence>([this](const Fence& fence, Sender from) { arrive(fence, from); });
  tree.on<Fetch>([this](const Fetch& fetch, Sender from) { want(fetch, from); });
}

// PMIx frees a job's open requests with the job.
Reply Exchange::while_job_lasts(int job, Reply reply) const {
  return [this, job, reply = std::move(reply)](const Answer& answer) {
    if (shares_.contains(job)) reply(answer);
  };
}

void Exchange::fence(const Share& share, Fence fence, Reply reply) {
  if (!std::ranges::all_of(fence.ranks, [&](int rank) { return share.node_of(rank).has_value(); }))
    return reply({PMIX_ERR_BAD_PARAM});
  fence.job = share.order.job;
  tree_.ask(tree_.self(), std::move(fence), while_job_lasts(share.order.job, std::move(reply)));
}

// This node if it has any of the ranks, and each child that leads to some.
std::size_t Exchange::count_parties(const Share& share, const std::vector<int>& ranks) const {
  std::set<int> parties;
  for (const int rank : ranks) parties.insert(tree_.next_toward(share.node_of(rank).value()));
  if (ranks.empty()) {
    for (const int node : share.order.nodes) parties.insert(tree_.next_toward(node));
  }
  if (tree_.self() != root_node) parties.erase(tree_.parent());
  return parties.size();
}

void Exchange::arrive(const Fence& fence, Sender from) {
  std::erase_if(gatherings_, [this](const auto& entry) { return !shares_.contains(entry.first.first); });
  if (!shares_.contains(fence.job)) return;
  const auto [entry, is_new] = gatherings_.try_emplace({fence.job, fence.ranks});
  Gathering& gathering = entry->second;
  if (is_new) gathering = {{fence.job, fence.ranks}, count_parties(shares_.at(fence.job), fence.ranks)};
  gathering.arrived.push_back(from);
  gathering.sum.data += fence.data;
  if (fence.status != PMIX_SUCCESS) gathering.sum.status = fence.status;
  if (gathering.sum.data.size() > longest_frame - MiB)
    gathering.sum = {fence.job, fence.ranks, PMIX_ERR_OUT_OF_RESOURCE};
  if (gathering.arrived.size() < gathering.expected) return;

  const auto release = [this, parties = std::move(gathering.arrived)](const Answer& answer) {
    for (const Sender& party : parties) tree_.answer(party, answer);
  };
  Fence sum = std::move(gathering.sum);
  gatherings_.erase(entry);
  if (tree_.self() == root_node) return release({sum.status, std::move(sum.data)});
  tree_.ask(tree_.parent(), std::move(sum), release);
}

void Exchange::fetch(const Share& share, Fetch fetch, Reply reply) {
  const std::optional<int> node = share.node_of(fetch.rank);
  if (!node) return reply({PMIX_ERR_NOT_FOUND});
  fetch.job = share.order.job;
  tree_.ask(*node, std::move(fetch), while_job_lasts(share.order.job, std::move(reply)));
}

void Exchange::want(const Fetch& fetch, Sender from) {
  if (!shares_.contains(fetch.job)) return tree_.answer(from, {PMIX_ERR_NOT_FOUND});
  const int number = static_cast<int>(++fetches_);
  const auto deadline =
      fetch.seconds > 0 ? Clock::now() + std::chrono::seconds(fetch.seconds) : Clock::time_point::max();
  read(number, wanted_[number] = {fetch, from, deadline});
  if (!reminder_.is_started()) reminder_.start(time_between_looks);
}

void Exchange::read(int number, Wanted& wanted) {
  const Share& share = shares_.at(wanted.fetch.job);
  wanted.is_being_read = true;
  share.served.value().read_commits(
      wanted.fetch.rank,
      [this, number, is_final = share.has_exited(wanted.fetch.rank)](const Answer& commits) {
        const auto entry = wanted_.find(number);
        if (entry == wanted_.end()) return;
        entry->second.is_being_read = false;
        // PMIx packs a key as it is, with its null.
        const std::string& key = entry->second.fetch.key;
        if (!is_final && !key.empty() && commits.data.find(key + '\0') == std::string::npos) return;
        tree_.answer(entry->second.asker, commits);
        wanted_.erase(entry);
      });
}

void Exchange::look_again() {
  const Clock::time_point now = Clock::now();
  std::erase_if(wanted_, [&](const auto& entry) {
    const Wanted& wanted = entry.second;
    const auto share = shares_.find(wanted.fetch.job);
    const bool is_over = share == shares_.end() || share->second.has_exited(wanted.fetch.rank);
    if (share != shares_.end() && now < wanted.deadline) return false;
    tree_.answer(wanted.asker, {is_over ? PMIX_ERR_NOT_FOUND : PMIX_ERR_TIMEOUT});
    return true;
  });
  for (auto& [number, wanted] : wanted_) {
    if (shares_.at(wanted.fetch.job).has_exited(wanted.fetch.rank))
      wanted.deadline = std::min(wanted.deadline, now + patience_after_exit);
    if (!wanted.is_being_read) read(number, wanted);
  }
  if (!wanted_.empty()) reminder_.start(time_between_looks);
}

}  // namespace skua::launcher
