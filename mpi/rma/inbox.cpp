#include "mpi/rma/inbox.hpp"

#include <chrono>

#include "mpi/base/spinner.hpp"
#include "transport/shm/heap.hpp"

namespace skua::rma {
namespace {

// About what the system calls cost that the origin makes instead, for each slot.
constexpr std::chrono::microseconds patience{2};

std::atomic<Inbox*> attended_inbox = nullptr;

class Attendant final : public Poller {
 public:
  static Attendant& of(Lane& lane) {
    static auto& all = *new std::vector<Attendant>(Lane::count());
    return all[lane.index()];
  }

  bool poll() override { return attended_inbox.load(std::memory_order_relaxed)->serve(); }

  int windows = 0;
};

}  // namespace

Inbox& Inbox::own() {
  static Inbox& inbox = *reinterpret_cast<Inbox*>(transport::shm::heap().allocate(sizeof(Inbox)).data);
  return inbox;
}

void Inbox::begin_attending(Lane& lane) {
  attended_inbox = &own();
  Attendant& attendant = Attendant::of(lane);
  if (attendant.windows++ == 0) lane.add(attendant);
}

void Inbox::end_attending(Lane& lane) {
  Attendant& attendant = Attendant::of(lane);
  if (--attendant.windows == 0) lane.remove(attendant);
}

bool Inbox::serve() {
  Ticket count = 0;
  while (count < slot_count && serve_next()) ++count;
  return count != 0 || (was_missed_.load(std::memory_order_relaxed) && was_missed_.exchange(false));
}

bool Inbox::serve_next() {
  const Ticket ticket = turn_.load(std::memory_order_relaxed) / 2;
  Slot& next = slot(ticket);
  if (next.stamp.load(std::memory_order_acquire) != open(ticket)) return false;
  std::uint32_t expected = due(ticket);
  if (!turn_.compare_exchange_strong(expected, open(ticket))) return false;
  __builtin_prefetch(&slot(ticket + 1));
  for_each_record(records(ticket), [&](Record& record) { record.serve(*next.updating); });
  next.stamp.store(served(ticket), std::memory_order_release);
  turn_.store(served(ticket), std::memory_order_release);
  return true;
}

std::optional<Inbox::Ticket> Inbox::enter() {
  if (is_entered_.exchange(true, std::memory_order_acquire)) return std::nullopt;
  return next_;
}

void Inbox::leave(Ticket next) {
  next_ = next;
  is_entered_.store(false, std::memory_order_release);
}

void Inbox::offer(Ticket ticket, std::size_t bytes, SpinLock* updating) {
  Slot& offered = slot(ticket);
  offered.bytes = bytes;
  offered.updating = updating;
  offered.stamp.store(open(ticket), std::memory_order_release);
}

bool Inbox::await(Ticket oldest, Ticket next) {
  using Clock = std::chrono::steady_clock;
  const auto is_served = [&] { return slot(oldest).stamp.load(std::memory_order_acquire) == served(oldest); };
  if (next - oldest > 1) __builtin_prefetch(&slot(oldest + 1));
  if (is_served()) return true;
  const Clock::time_point deadline = Clock::now() + (next - oldest) * patience;
  for (Spinner spinner; !is_served();) {
    // The owner may be waiting for this process in the same way.
    if (Inbox* inbox = attended_inbox.load(std::memory_order_acquire)) inbox->serve_next();
    if (Clock::now() < deadline) continue;
    if (std::uint32_t expected = due(oldest); turn_.compare_exchange_strong(expected, due(next))) {
      was_missed_ = true;
      return false;
    }
    spinner.pause();
  }
  return true;
}

}  // namespace skua::rma
