// Follows the program's calls and requests, and hands each to the check that it concerns.

#include "mpi/check/check.hpp"

#include <chrono>
#include <vector>

#include "mpi/base/parameters.hpp"
#include "mpi/check/collectives.hpp"
#include "mpi/check/courier.hpp"
#include "mpi/check/leaks.hpp"
#include "mpi/check/ledger.hpp"
#include "mpi/check/messages.hpp"
#include "mpi/check/operation.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::check {
namespace {

// The operations behind the requests that the program holds.
class Requests {
 public:
  void add(const Request& request, std::unique_ptr<Operation> operation) {
    const Guard guard(mutex_);
    if (request.index() >= operations_.size()) operations_.resize(request.index() + 1);
    operations_[request.index()].swap(operation);
  }

  Operation* find(const Request& request) {
    const Guard guard(mutex_);
    return request.index() < operations_.size() ? operations_[request.index()].get() : nullptr;
  }

  // The operation is destroyed once the lock is free.
  std::unique_ptr<Operation> take(const Request& request) {
    const Guard guard(mutex_);
    return request.index() < operations_.size() ? std::move(operations_[request.index()]) : nullptr;
  }

  auto take_all() {
    const Guard guard(mutex_);
    return std::exchange(operations_, {});
  }

 private:
  OptionalMutex mutex_;
  // By the index of the request.
  std::vector<std::unique_ptr<Operation>> operations_;
};

Requests& requests = *new Requests;

// Only these have buffers that stay as they are while they are pending. One-sided, partitioned and
// stream-ordered operations have other ways to give theirs back.
bool is_message(const UserCall& call) { return call.chapter == "point_to_point"; }

void note_buffers(const UserCall& call, Operation& operation) {
  if (call.outgoing && call.destination != proc_null) operation.reads(*call.outgoing);
  if (call.incoming && call.source != proc_null) operation.writes(*call.incoming);
}

void begin_message(UserCall& call) {
  if (Communicator* comm = call.comm; comm != nullptr && !comm->stream && is_checked(Topic::types)) {
    const Guard guard(comm->lane().mutex);
    p2p::Port::of(*comm).is_inspected = true;
  }
  if (call.gives_request || (!call.outgoing && !call.incoming) || !Operation::is_needed_by(call)) return;
  Operation& operation = CheckedCall::operation_of(call);
  note_buffers(call, operation);
  operation.claim();
}

void end_nonblocking(UserCall& call) {
  // Streams end their own requests.
  if (call.request == nullptr || call.request->index() < HandleTable::first_dynamic ||
      call.chapter == "streams")
    return;
  std::unique_ptr<Operation> operation = call.checks ? std::move(CheckedCall::of(call).operation) : nullptr;
  if (!operation) operation = std::make_unique<Operation>(Origin::of(call));
  if (is_message(call)) note_buffers(call, *operation);
  if (!call.request->is_persistent()) operation->watch();
  requests.add(*call.request, std::move(operation));
}

// Whether the call is a collective, or ends one.
bool has_collective(UserCall& call) {
  return call.chapter == "collectives" || (call.checks && CheckedCall::of(call).has_collective);
}

// Reads the statements that have come.
void poll_lanes() {
  for (int index = 0; index < Lane::count(); ++index) {
    const Guard guard(Lane::at(index).mutex);
    Lane::at(index).test([] { return false; });
  }
}

class Checker final : public Observer, public p2p::Inspector {
  [[gnu::flatten]] void begin(UserCall& call) noexcept override {
    if (is_message(call)) begin_message(call);
    if (memcheck::is_running && (threads_enabled || Operation::hides_buffers()))
      CheckedCall::of(call).muted.emplace();
  }

  // The cause is then a mismatch, which this rank or another is about to report with both its sides.
  void fail(UserCall& call, ErrorClass error_class) noexcept override {
    if (!has_collective(call) || !is_checked(Topic::collectives) || faults::any()) return;
    if (error_class != ErrorClass::truncate && error_class != ErrorClass::in_status) return;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (std::chrono::steady_clock::now() < deadline) poll_lanes();
  }

  [[gnu::flatten]] void end(UserCall& call) noexcept override {
    // A mismatch should be reported before the program acts on a wrong result.
    if (has_collective(call) && call.comm != nullptr && runtime::is_active()) {
      const Guard guard(call.comm->lane().mutex);
      call.comm->lane().progress();
    }
    CheckedCall* checked = call.checks ? &CheckedCall::of(call) : nullptr;
    if (checked != nullptr) checked->muted.reset();
    if (call.gives_request) return end_nonblocking(call);
    if (checked != nullptr && checked->operation) checked->operation->check_memory();
  }

  p2p::Label label(const Buffer& message) override { return make_label(message); }
  bool suits(const p2p::Label& label, const Buffer& message) override { return is_label_of(label, message); }

  void match(const p2p::Label& label, const p2p::Selector& message, const Buffer& receive) override {
    compare_label(label, message, receive);
  }

  void read_memo(Lane& lane, std::span<const std::byte> memo) override {
    p2p::decode<MemoKind>(memo) == MemoKind::leak ? read_leak(memo) : read_statement(lane, memo);
  }
};

bool is_last_user() { return runtime::users == 1; }

// A request that is still active is an error. The rest is counted for print_leaks().
void take_stock() {
  const auto left = requests.take_all();
  const Operation* pending = nullptr;
  int pending_count = 0;
  for (HandleIndex index = 0; index < left.size(); ++index) {
    const Operation* operation = left[index].get();
    if (operation == nullptr || Request::find(index) == nullptr) continue;
    if (!operation->is_pending()) {
      count_leak("request", operation->origin);
    } else if (pending_count++ == 0 || operation->origin < pending->origin) {
      pending = operation;
    }
  }
  if (pending != nullptr && is_checked(Topic::requests)) {
    report(Topic::requests,
           pending_count == 1 ? "a request was never completed"
                              : concat(pending_count, " requests were never completed"),
           {{pending->origin, pending_count == 1 ? "made it" : "made one of them"},
            {Origin::of(*UserCall::current()), "is reached with no wait or successful test"}});
  }
  count_held_handles();
}

}  // namespace

void start() {
  if (!*parameters().check) return;
  skip_topics(*parameters().check_skip);
  Courier::create_all();
  create_ledgers();
  static Checker& checker = *new Checker;
  add_observer(checker);
  p2p::inspector = &checker;
  is_on = true;
}

void finalize(Communicator& world) {
  if (is_last_user()) {
    take_stock();
    send_leaks(world);
  }
  collective(world);
  Courier::deliver_all();
}

void leave() {
  // Other interfaces than MPI, which make no UserCall, use the runtime too.
  if (!is_last_user() || UserCall::current() == nullptr) return;
  close_ledgers();
  take_stock();
  print_leaks();
}

void start_checked(Request& request) {
  Operation* operation = requests.find(request);
  if (operation == nullptr || request.is_active()) return request.start();
  operation->claim();
  try {
    request.start();
  } catch (const Error&) {
    operation->release();
    throw;
  }
  // Memcheck is to report what is wrong with the buffers.
  std::optional<memcheck::Muted>& muted = CheckedCall::of(*UserCall::current()).muted;
  muted.reset();
  operation->watch();
  if (memcheck::is_running) muted.emplace();
}

[[gnu::flatten]] void request_complete(const Request& request, bool ends) {
  Operation* operation = requests.find(request);
  if (operation == nullptr) return;
  if (operation->is_collective) CheckedCall::of(*UserCall::current()).has_collective = true;
  operation->conclude();
  if (ends && !request.is_persistent()) requests.take(request);
}

void request_freed(const Request& request) { requests.take(request); }

}  // namespace skua::check
