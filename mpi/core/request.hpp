#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "mpi/base/error.hpp"
#include "mpi/core/communicator.hpp"
#include "mpi/core/lane.hpp"
#include "mpi/core/status.hpp"

namespace skua {

// Why an operation failed, and whose error handler is to hear of it.
struct RequestFailure {
  Error error;
  Ref<Communicator> communicator;  // null if the operation has none
};

struct Outcome {
  Status status;
  std::unique_ptr<RequestFailure> failure;
};

class Request;

// Requests of one class that have ended, but keep their memory and their handle for the next operation.
// They own nothing meanwhile.
struct RequestStock {
  // Whether a copy of such a handle goes on standing for an operation that is over, or is an error.
  const bool tolerates_stale_handles;
  Request* first = nullptr;
};

// An operation in flight. Blocking calls keep theirs on the stack; the others come from the lane's pool.
class Request {
 public:
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  virtual ~Request() = default;

  // For the program's side of a request, with no lock held. completion.hpp has the waiting.

  static Request* find(HandleIndex index) {
    Request* request = RequestTable::find(index);
    return request != nullptr && request->state_.load(std::memory_order_relaxed) != State::spare ? request
                                                                                                 : nullptr;
  }
  HandleIndex index() const { return index_; }
  Communicator* communicator() const { return communicator_.get(); }
  Lane& lane() const { return lane_; }
  bool is_from_stock() const { return stock_ != nullptr; }
  bool is_persistent() const { return persistent_; }
  // False for a persistent request that has not been started, which the wait and test families pass over.
  bool is_active() const { return state_.load(std::memory_order_relaxed) != State::inactive; }
  bool is_complete() const { return state_.load(std::memory_order_acquire) == State::complete; }

  // MPI_Start.
  void start();
  // Ends a complete request: a persistent one becomes inactive, any other is destroyed.
  virtual Outcome finish();
  // The same for the commonest requests, once their status has been read.
  bool can_return_to_stock() const { return is_from_stock() && is_complete() && !failure_; }
  void return_to_stock() {
    if (threads_enabled) [[unlikely]]
      return return_to_stock_with_lock();
    add_to(*stock_);
  }
  // What finish() would return, leaving the request as it is.
  virtual Outcome inspect();
  // MPI_Cancel.
  virtual void cancel();
  // MPI_Request_free. An operation in flight goes on.
  virtual void free();

  // For the layers that carry operations out, with the lane's lock held.

  template <class T, class... Arguments>
  static T& create(Lane& lane, Arguments&&... arguments) {
    T* request = new (lane.pool.allocate(sizeof(T))) T(std::forward<Arguments>(arguments)...);
    request->pooled_bytes_ = sizeof(T);
    return *request;
  }
  // For a published request that is not in use.
  void add_to(RequestStock& stock) {
    stock_ = nullptr;
    state_.store(stock.tolerates_stale_handles ? State::complete : State::spare, std::memory_order_relaxed);
    next_spare_ = std::exchange(stock.first, this);
    if (communicator_) communicator_ = nullptr;
  }
  // A pending request with a handle, from a stock that is not empty. Its class's own members are as they
  // were.
  static Request& take_from(RequestStock& stock) {
    Request& request = *std::exchange(stock.first, stock.first->next_spare_);
    request.stock_ = &stock;
    request.state_.store(State::pending, std::memory_order_relaxed);
    return request;
  }
  // For a request from a stock: keeps its communicator alive.
  void attach(Communicator& communicator) { std::construct_at(&communicator_, communicator); }
  // Gives the request a handle, and keeps its communicator alive.
  Request& publish(Communicator* communicator) {
    communicator_ = communicator;
    index_ = lane_.request_indices.insert(*this);
    return *this;
  }
  Request& publish_persistent(Communicator* communicator) {
    persistent_ = true;
    state_.store(State::inactive, std::memory_order_relaxed);
    return publish(communicator);
  }
  // Begins the operation, or begins it again.
  virtual void launch() {}
  // Says that the program will stay in MPI until this is complete. The lane is not locked.
  // A request from a stock may not be told.
  virtual void await() {}
  // Tries to withdraw an operation that is not complete.
  virtual void withdraw() {}
  // A fault that may keep the operation from ever being complete, but leaves it pending.
  virtual std::optional<Error> hindrance() { return std::nullopt; }
  // The last thing that an operation does: it may destroy the request.
  void complete() {
    if (abandoned_) [[unlikely]]
      return end_abandoned();
    state_.store(State::complete, std::memory_order_release);
  }
  // Has the request destroyed as soon as it is complete.
  void abandon();
  // Notes a failure for finish() to report. The first one counts, unless a later one is a fault.
  void record(const Error& error);
  const Error* error() const { return failure_ ? &failure_->error : nullptr; }
  void throw_if_failed() const {
    if (failure_) [[unlikely]]
      throw failure_->error;
  }

  Status status;

 protected:
  explicit Request(Lane& lane) : lane_(lane) {}
  void publish_as(Predefined predefined);
  // complete(), before the program has had the handle.
  void complete_at_once() { state_.store(State::complete, std::memory_order_relaxed); }
  // Makes a complete request pending again.
  void reopen() { state_.store(State::pending, std::memory_order_relaxed); }

  // finish(), which is faster for a class that is known.
  template <class Self>
  static Outcome finish_as(Self& self) {
    Request& request = self;
    const Guard guard(request.lane_.mutex);
    Outcome outcome{request.status, request.failure_ ? request.take_failure() : nullptr};
    if (request.persistent_) {
      request.state_.store(State::inactive, std::memory_order_relaxed);
    } else {
      destroy(self);
    }
    return outcome;
  }

 private:
  enum class State : std::uint8_t { inactive, pending, complete, spare };

  template <class Self>
  static void destroy(Self& self) {
    Request& request = self;
    Lane& lane = request.lane_;
    const std::size_t bytes = std::is_final_v<Self> ? sizeof(Self) : request.pooled_bytes_;
    if (request.index_ != 0) lane.request_indices.erase(request.index_);
    self.~Self();
    lane.pool.release(&request, bytes);
  }
  void return_to_stock_with_lock();
  std::unique_ptr<RequestFailure> take_failure();
  void count_abandoned(int change) const;
  void end_abandoned();

  Lane& lane_;
  Ref<Communicator> communicator_;
  std::unique_ptr<RequestFailure> failure_;
  // Null while it lies there.
  RequestStock* stock_ = nullptr;
  Request* next_spare_;
  HandleIndex index_ = 0;
  std::uint16_t pooled_bytes_ = 0;
  std::atomic<State> state_ = State::pending;
  bool persistent_ = false;
  bool abandoned_ = false;
};

// Stands for any number of operations that were over as soon as they began, so that those allocate nothing.
class FinishedRequest final : public Request {
 public:
  // Called once, when the lanes exist.
  static void create_all();
  static Request& sent() { return *sent_; }
  static Request& received_from_nobody() { return *received_from_nobody_; }

  Outcome finish() override { return {status}; }
  void cancel() override {}
  void free() override {}

 private:
  FinishedRequest(Predefined predefined, int source);

  [[gnu::visibility("hidden")]] static inline Request* sent_ = nullptr;
  [[gnu::visibility("hidden")]] static inline Request* received_from_nobody_ = nullptr;
};

}  // namespace skua
