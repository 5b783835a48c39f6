#include "pmix/launcher/node/lookout.hpp"

#include <algorithm>
#include <fstream>

#include "mpi/base/text.hpp"

namespace skua::launcher {
namespace {

using Phase = pmix::RankStatus::Phase;

constexpr Milliseconds time_between_gatherings(10);

// With the job's number, the rank, and its status or null. Ranks that have exited are left out.
void for_each_rank(const Shares& shares, const auto& visit) {
  for (const auto& [job, share] : shares) {
    for (std::size_t local_rank = 0; local_rank < share.plan.ranks.size(); ++local_rank) {
      const int rank = share.plan.ranks[local_rank].rank;
      if (!share.has_exited(rank))
        visit(job, rank, share.statuses ? share.statuses->at(local_rank) : nullptr);
    }
  }
}

bool is_stopped(pid_t process) {
  std::string line;
  std::getline(std::ifstream(concat("/proc/", process, "/stat")), line);
  return line.find(") T ") != std::string::npos || line.find(") t ") != std::string::npos;
}

// Empty for a rank that has shown no sign of MPI.
std::string describe_silence(const pmix::RankStatus* status) {
  if (status == nullptr || status->phase == Phase::before) return "";
  if (is_stopped(status->pid)) return "stopped by a signal or a debugger";
  if (status->phase == Phase::starting) return "in MPI_Init";
  return status->phase == Phase::after ? "past MPI_Finalize" : "computing or polling";
}

void add(Findings& findings, const pmix::Testimony& testimony) {
  findings.signature += testimony.signature;
  findings.balance += testimony.balance;
  findings.holds_back |= testimony.holds_back;
  for (const std::uint32_t job : testimony.connected_jobs) {
    if (job != 0 && std::ranges::count(findings.connected_jobs, job) == 0)
      findings.connected_jobs.push_back(job);
  }
}

}  // namespace

Lookout::Lookout(EventLoop& loop, Tree& tree, const Shares& shares, int milliseconds_between_looks)
    : tree_(tree),
      shares_(shares),
      time_between_looks_(milliseconds_between_looks),
      next_look_(loop, [this] { look(); }),
      next_gathering_(loop, [this] { gather(); }) {
  tree.on<Survey>([this](const Survey& survey) { ask(survey); });
  if (milliseconds_between_looks > 0) next_look_.start(time_between_looks_);
}

void Lookout::look() {
  auto before = std::exchange(pulses_, {});
  bool is_stalled = true;
  for_each_rank(shares_, [&](int job, int rank, const pmix::RankStatus* status) {
    const std::uint32_t pulse = pulses_[{job, rank}] = status != nullptr ? status->pulse.load() : 0;
    is_stalled &= pulse != before[{job, rank}];
  });
  if (std::exchange(is_stalled_, is_stalled) != is_stalled) tree_.send(root_node, NodeStalled{is_stalled});
  next_look_.start(time_between_looks_);
}

void Lookout::ask(const Survey& survey) {
  survey_ = survey;
  asked_at_ = std::chrono::steady_clock::now();
  put_question({survey.round, survey.wants_description, survey.lifts_limit});
  next_gathering_.start(time_between_gatherings);
}

void Lookout::put_question(pmix::Question question) const {
  for_each_rank(shares_, [&](int, int, pmix::RankStatus* status) {
    if (status != nullptr) status->question = question;
  });
}

void Lookout::gather() {
  const auto waited = std::chrono::steady_clock::now() - asked_at_;
  Findings findings{survey_.round};
  bool expects_more = false;
  for_each_rank(shares_, [&](int job, int rank, const pmix::RankStatus* status) {
    std::optional<pmix::Testimony> testimony = status != nullptr ? status->testimony() : std::nullopt;
    if (testimony && testimony->round != survey_.round) testimony.reset();
    if (testimony) add(findings, *testimony);
    if (testimony && testimony->is_blocked) {
      ++findings.blocked_ranks;
    } else if (status != nullptr && status->phase == Phase::running) {
      const bool is_describing = !testimony && status->describing == survey_.round;
      expects_more |= waited < (is_describing ? time_to_describe : time_to_answer);
    }
    if (survey_.wants_description)
      findings.views.push_back(
          {job, rank, testimony ? testimony->description.data() : describe_silence(status)});
  });
  if (expects_more) return next_gathering_.start(time_between_gatherings);
  put_question({});
  tree_.send(root_node, findings);
}

}  // namespace skua::launcher
