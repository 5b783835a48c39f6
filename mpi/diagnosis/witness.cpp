#include "mpi/diagnosis/witness.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "mpi/base/hash.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/diagnosis/description.hpp"
#include "mpi/diagnosis/diagnosis.hpp"
#include "mpi/diagnosis/threads.hpp"
#include "mpi/p2p/engine.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::diagnosis {
namespace {

std::atomic<bool> has_unseen_stores = false;

// False if one is in use, which a later try may not find.
bool for_each_lane(const auto& visit) {
  for (int index = 0; index < Lane::count(); ++index) {
    Lane& lane = Lane::at(index);
    if (!lane.mutex.try_lock()) return false;
    const std::lock_guard lock(lane.mutex, std::adopt_lock);
    visit(lane, p2p::Engine::of(lane));
  }
  return true;
}

// Gathers what the waiting threads say in a round. The last of them finds the process blocked, if it is.
class Witness {
 public:
  enum class Result { given, postponed, moved };

  explicit Witness(pmix::RankStatus& shared) : status(shared) {}

  Result testify(pmix::Question question, const Stall& stall) {
    const std::lock_guard lock(mutex_);
    if (question.round != status.question.load().round) return Result::given;
    if (std::exchange(round_, question.round) != question.round) waiters_.clear();

    pmix::Testimony testimony{.round = round_, .is_blocked = !has_unseen_stores};
    bool has_moved = false;
    const bool has_seen_all = for_each_lane([&](Lane& lane, p2p::Engine& engine) {
      if (question.lifts_limit != 0) has_moved |= engine.lift_limit();
      add_lane(testimony, lane, engine);
    });
    if (has_moved) return Result::moved;
    if (!has_seen_all) return Result::postponed;

    if (question.wants_description != 0) status.describing = round_;
    waiters_[gettid()] = {stall.since, stall.awaited.comes_from_outside, is_for_program(stall.awaited),
                          question.wants_description != 0 ? describe(stall) : ""};
    add_threads(testimony);
    add_connected_jobs(testimony);
    status.testify(testimony);
    return Result::given;
  }

  pmix::RankStatus& status;

 private:
  struct Waiter {
    std::int64_t since;
    bool awaits_outside;
    bool awaits_program;
    std::string description;
  };

  static void add_lane(pmix::Testimony& testimony, const Lane& lane, const p2p::Engine& engine) {
    const std::optional<std::uint64_t> balance =
        engine.network() != nullptr ? engine.network()->balance() : 0;
    testimony.is_blocked &= balance && !lane.runs_program_code();
    testimony.balance += static_cast<std::uint32_t>(balance.value_or(0));
    testimony.holds_back |= engine.holds_back();
  }

  void add_threads(pmix::Testimony& testimony) const {
    // Below MPI_THREAD_MULTIPLE no other thread may call MPI while this one is in it.
    bool others_matter = threads_enabled;
    std::uint64_t signature = 0;
    std::vector<pid_t> waiting;
    std::string lines;
    for (const auto& [thread, waiter] : waiters_) {
      testimony.is_blocked &= !waiter.awaits_outside;
      others_matter |= waiter.awaits_program;
      signature = mix(mix(signature, thread), waiter.since);
      waiting.push_back(thread);
      if (lines.find(waiter.description + '\n') == std::string::npos) lines += waiter.description + '\n';
    }
    if (testimony.is_blocked && others_matter) {
      const std::optional<std::uint64_t> others = signature_of_parked_threads(waiting);
      testimony.is_blocked = others.has_value();
      signature = mix(signature, others.value_or(0));
    }
    testimony.signature = static_cast<std::uint32_t>(signature);
    lines.copy(testimony.description.data(), testimony.description.size() - 1);
  }

  static void add_connected_jobs(pmix::Testimony& testimony) {
    const std::vector<std::uint64_t> jobs = transport::connected_jobs();
    if (jobs.size() <= testimony.connected_jobs.size()) {
      std::ranges::copy(jobs, testimony.connected_jobs.begin());
    } else {
      testimony.is_blocked = false;
    }
  }

  std::mutex mutex_;
  std::uint32_t round_ = 0;
  std::map<pid_t, Waiter> waiters_;
};

// Never destroyed: exit handlers and other threads may still call MPI.
Witness* witness = nullptr;

// A poll may look at only one of the channels that have been quiet for long.
int polls_that_miss_nothing() { return 2 * transport::node_load().processes + 16; }

bool answer_questions(const Stall& stall) try {
  thread_local struct {
    std::uint32_t round;
    std::int64_t since;
    int polls_left;
  } seen{};
  witness->status.pulse.fetch_add(1, std::memory_order_relaxed);
  const pmix::Question question = witness->status.question;
  if (question.round == 0) return false;
  if (question.round != seen.round || stall.since != seen.since)
    seen = {question.round, stall.since, polls_that_miss_nothing()};
  if (seen.polls_left == 0) return false;
  if (--seen.polls_left != 0) return false;
  const Witness::Result result = witness->testify(question, stall);
  if (result == Witness::Result::postponed) seen.polls_left = 1;
  return result == Witness::Result::moved;
} catch (const std::exception& error) {
  // The fault belongs to no call, and the waiting one cannot be left.
  pmix::abort_job(1, concat("rank ", runtime::self(), ": ", error.what()));
}

}  // namespace

void testify_in(pmix::RankStatus& status) {
  witness = new Witness(status);
  on_stall = answer_questions;
}

void expect_unseen_stores() { has_unseen_stores = true; }

}  // namespace skua::diagnosis
