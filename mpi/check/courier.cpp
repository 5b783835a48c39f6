#include "mpi/check/courier.hpp"

#include <algorithm>

#include "mpi/core/runtime.hpp"
#include "mpi/p2p/engine.hpp"
#include "transport/processes.hpp"

namespace skua::check {
namespace {

std::vector<Courier*>& couriers = *new std::vector<Courier*>;

bool is_in_job(ProcessId process) { return process < runtime::job().size; }

}  // namespace

void Courier::create_all() {
  for (int index = 0; index < Lane::count(); ++index) couriers.push_back(new Courier(Lane::at(index)));
}

Courier& Courier::of(const Lane& lane) { return *couriers[lane.index()]; }

// A memo is dropped if its receiver is done with MPI, which it may be after a call that needs no messages.
bool Courier::try_send(ProcessId process, std::span<const std::byte> memo) try {
  p2p::Engine& engine = p2p::Engine::of(lane_);
  return transport::process(process).has_finalized() || engine.try_send_memo(engine.peer(process), memo);
} catch (const Error&) {
  return true;
}

void Courier::send(const Group& group, int rank, std::span<const std::byte> memo) {
  const ProcessId process = group.process(rank);
  if (is_in_job(process)) addressees_.insert(process);
  if (!backlogs_.contains(process) && try_send(process, memo)) return;
  if (backlogs_.empty()) lane_.add(*this);
  Backlog& backlog = backlogs_[process];
  backlog.group = group;
  backlog.memos.emplace_back(memo.begin(), memo.end());
}

bool Courier::poll() {
  bool moved = false;
  for (auto& [process, backlog] : backlogs_) {
    for (auto& memos = backlog.memos; !memos.empty() && try_send(process, memos.front()); moved = true)
      memos.pop_front();
  }
  std::erase_if(backlogs_, [](const auto& entry) { return entry.second.memos.empty(); });
  if (backlogs_.empty()) lane_.remove(*this);
  return moved;
}

void Courier::ask_for_echo(ProcessId process) {
  p2p::Engine& engine = p2p::Engine::of(lane_);
  // There is no connection if the process had died before the first memo.
  if (engine.peer(process).endpoint) engine.ask_for_echo(engine.peer(process));
}

void Courier::deliver_all() {
  for (Courier* courier : couriers) {
    Lane& lane = courier->lane_;
    p2p::Engine& engine = p2p::Engine::of(lane);
    const Guard guard(lane.mutex);
    const std::set<ProcessId> addressees = std::exchange(courier->addressees_, {});
    for (const ProcessId process : addressees) {
      lane.wait_until([&] { return !courier->backlogs_.contains(process); });
      courier->ask_for_echo(process);
    }
    for (const ProcessId process : addressees)
      lane.wait_until([&] { return !engine.peer(process).awaits_echo; });
  }
}

}  // namespace skua::check
