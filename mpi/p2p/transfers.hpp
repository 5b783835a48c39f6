#pragma once

#include "mpi/core/task.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {

// For an operand that has arrived with bytes missing.
Error short_message(const Status& status, const Buffer& buffer);

// The sends and receives of one step of a Task. `co_await transfers.done()` waits for those begun so far.
// One that fails is deferred to the schedule, so that the task still serves the other ranks. But a fault
// ends the task, which would otherwise pass on data that never came.
class Transfers {
 public:
  Transfers(Schedule& schedule, Port& port, int tag) : schedule_(schedule), port_(port), tag_(tag) {}
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() {
    if (pending_ != nullptr) [[unlikely]]
      give_up();
  }

  // `is_all` says that the step has no other large send for this rank.
  void send(const Buffer& buffer, int destination, bool is_all = false);
  void receive(const Buffer& buffer, int source);
  // The same when the task goes straight on to wait, which may spare a short message its request.
  void receive_last(const Buffer& buffer, int source);

  // Makes a message that is shorter than its receive an error too.
  void expect_whole_messages() { expects_whole_messages_ = true; }

  auto done() {
    return schedule_.until([this] { return pending_ == nullptr || (pending_->is_complete() && reap()); });
  }

 private:
  void add(Transfer& transfer) { transfer.next_in_batch = std::exchange(pending_, &transfer); }
  void check_whole(const Status& status, const Buffer& buffer);
  bool reap();
  void give_up();

  Schedule& schedule_;
  Port& port_;
  int tag_;
  bool expects_whole_messages_ = false;
  Transfer* pending_ = nullptr;
};

}  // namespace skua::p2p
