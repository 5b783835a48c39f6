#include "mpi/rma/inbox.hpp"

#include <chrono>

#include "transport/shm/heap.hpp"

namespace skua::rma {
namespace {

// About what the system calls cost that the origin makes instead.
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

Inbox::Reception Inbox::offer(std::span<const std::byte> records, SpinLock* updating, bool fetches) {
  if (!change(State::free, State::filling) && !change(State::missed, State::filling)) return Reception::busy;
  bytes_ = records.size();
  updating_ = updating;
  std::memcpy(records_.data(), records.data(), records.size());
  state_.store(State::offered, std::memory_order_release);
  if (!await_service()) return Reception::ignored;
  if (fetches) deliver_results({records_.data(), records.size()});
  state_.store(State::free, std::memory_order_release);
  return Reception::served;
}

bool Inbox::await_service() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + patience;
  for (;;) {
    const State state = state_.load(std::memory_order_acquire);
    if (state == State::served) return true;
    // The owner may be waiting for this process in the same way.
    if (Inbox* inbox = attended_inbox.load(std::memory_order_acquire)) inbox->serve();
    const Clock::time_point now = Clock::now();
    if (now > deadline && state == State::offered && change(State::offered, State::missed)) return false;
    if (now > deadline + 10 * patience) sched_yield();
  }
}

bool Inbox::serve() {
  const State state = state_.load(std::memory_order_relaxed);
  if (state == State::missed) return change(State::missed, State::free);
  if (state != State::offered || !change(State::offered, State::claimed)) return false;
  for_each_record({records_.data(), bytes_}, [&](Record& record) {
    carry_out(record.operation(), Buffer::of_bytes(record.target, record.bytes), *updating_);
  });
  state_.store(State::served, std::memory_order_release);
  return true;
}

}  // namespace skua::rma
