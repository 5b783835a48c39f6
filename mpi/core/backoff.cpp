#include "mpi/core/backoff.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "mpi/base/cpus.hpp"
#include "mpi/base/statistics.hpp"
#include "mpi/base/threading.hpp"
#include "mpi/core/runtime.hpp"
#include "transport/network/choice.hpp"
#include "transport/processes.hpp"

namespace skua {
namespace {

constexpr std::int64_t microsecond = 1000;
constexpr std::int64_t millisecond = 1000 * microsecond;

constexpr std::int64_t spin_time = 20 * microsecond;
// A yield that takes longer than this has run another thread.
constexpr std::int64_t lone_yield = 5 * microsecond;
// One that takes this long has met a thread that does not yield in turn. Only sleepers get ahead of those.
constexpr std::int64_t shortest_time_slice = 700 * microsecond;
// But a yield also waits for a turn of each of our own ranks that shares the core.
constexpr std::int64_t longest_turn = 150 * microsecond;
constexpr std::int64_t stall_time = 10 * millisecond;
constexpr unsigned polls_before_sleep = 8;
constexpr unsigned turns_before_moving = 16;

std::atomic<bool> oversubscribed = false;
std::atomic<std::int64_t> lost_time_slice = shortest_time_slice;
std::atomic<std::int64_t> time_before_sleep = 5 * millisecond;
std::atomic<std::int64_t> longest_sleep = millisecond;

// What recent yields have shown about the rest of the machine.
std::atomic<std::int64_t> contended_until = 0;
std::atomic<std::int64_t> hogged_until = 0;
std::atomic<std::int64_t> last_slow_yield = 0;
std::atomic<std::int64_t> hogged_for = 0;
// Short turns of other ranks on this core since the last sleep.
thread_local unsigned short_turns = 0;

std::int64_t nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

// One slow yield may be an interrupt or a daemon. Two close together are a neighbour.
void note_slow_yield(std::int64_t now) {
  if (now - last_slow_yield.exchange(now) < 200 * microsecond) contended_until = now + 2 * millisecond;
}

// Finding out that the hog is still there costs another time slice, so the longer it stays, the later we ask.
void note_lost_slice(std::int64_t now) {
  const bool is_same_hog = now - hogged_until < 10 * millisecond;
  hogged_for = is_same_hog ? std::min(3 * hogged_for, 100 * millisecond) : 200 * microsecond;
  hogged_until = now + hogged_for;
}

// Wake-ups leave unbound ranks in heaps, which the scheduler takes a tenth of a second to level. So ranks
// that take short turns deal themselves out, but only once after each sleep, which leaves it the last word.
void note_short_turn() {
  if (++short_turns != turns_before_moving || threads_enabled) return;
  const pmix::Job& job = runtime::job();
  move_to_cpu(std::ranges::lower_bound(job.local_ranks, job.rank) - job.local_ranks.begin());
}

}  // namespace

void Backoff::adapt_to_node() {
  const transport::NodeLoad load = transport::node_load();
  oversubscribed = load.is_oversubscribed();
  quick_polls = oversubscribed ? 1 : 64;
  lost_time_slice = std::max(shortest_time_slice, load.processes / load.cpus * longest_turn);
  // Under a quota, spinning spends time that the ranks with work need.
  static const std::optional<double> quota = cpu_quota();
  const bool rationed = quota && *quota < std::min(load.processes, load.cpus);
  // A network wakes nobody, and its library may be busy with a long transfer while polls find nothing.
  const bool has_network = transport::network::is_open();
  time_before_sleep = rationed         ? spin_time
                      : oversubscribed ? std::max<std::int64_t>(millisecond, lost_time_slice)
                                       : (has_network ? 100 : 5) * millisecond;
  longest_sleep = has_network ? 100 * microsecond : millisecond;
}

void Backoff::be_polite() {
  if (oversubscribed) sched_yield();
}

bool Backoff::pause() {
  const std::int64_t now = nanoseconds();
  if (started_ == 0) {
    started_ = now;
    polls_since_armed_ = 0;
  }
  const std::int64_t waited = now - started_;
  const bool crowded = oversubscribed || now < contended_until;
  if (waited < spin_time && !crowded) return false;
  if (waited < time_before_sleep && now >= hogged_until) {
    yield(now);
  } else {
    sleep();
  }
  return waited > stall_time;
}

void Backoff::yield(std::int64_t now) {
  add_to(Statistic::yields);
  sched_yield();
  const std::int64_t after = nanoseconds();
  if (after - now > lost_time_slice) {
    note_lost_slice(after);
  } else if (after - now > lone_yield) {
    note_slow_yield(after);
    if (oversubscribed) note_short_turn();
  }
}

// Senders look at the alarm without a fence, so it is set a few polls ahead of the sleep.
void Backoff::sleep() {
  transport::shm::Alarm& alarm = transport::this_process().neighbour().mailbox().alarm;
  if (polls_since_armed_++ == 0) alarm_ = alarm.arm();
  if (polls_since_armed_ < polls_before_sleep) return cpu_relax();
  add_to(Statistic::sleeps);
  alarm.sleep(alarm_, longest_sleep);
  polls_since_armed_ = short_turns = 0;
}

}  // namespace skua
