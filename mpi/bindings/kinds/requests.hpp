#pragma once

#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/core/request.hpp"
#include "mpi/p2p/p2p.hpp"

// The kinds of parameter for operations in flight: requests, messages and statuses.
namespace skua::bindings {

template <>
struct HandleTraits<Request> {
  using Handle = MPI_Request;
  static constexpr int kind = 11;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Request};
  static constexpr HandleWords words = {ErrorClass::request, "request", "MPI_REQUEST_NULL"};
};

template <>
struct HandleTraits<p2p::MatchedMessage> {
  using Handle = MPI_Message;
  static constexpr int kind = 12;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Message};
  static constexpr HandleWords words = {ErrorClass::request, "message", "MPI_MESSAGE_NULL"};
};

// A status for the call to fill in, which the program may have chosen to ignore.
class StatusOut {
 public:
  explicit StatusOut(MPI_Status* target) : target_(target) {}

  // Leaves MPI_ERROR alone, as most calls must.
  const StatusOut& operator=(const Status& status) const {
    if (target_ != nullptr) {
      target_->MPI_SOURCE = kind::Rank::write(status.source);
      target_->MPI_TAG = kind::ReceiveTag::write(status.tag);
      abi::set_status(*target_, status.bytes, status.cancelled);
    }
    return *this;
  }

  void set_error(int abi_code) const {
    if (target_ != nullptr) target_->MPI_ERROR = abi_code;
  }

  void set_empty() const { (*this = Status{}).set_error(MPI_SUCCESS); }

 private:
  MPI_Status* target_;
};

struct StatusesOut {
  StatusOut operator[](std::size_t position) const {
    return StatusOut(first == nullptr ? nullptr : first + position);
  }

  MPI_Status* first;
};

namespace kind {

struct StatusResult {
  static StatusOut read(Argument<MPI_Status*> status) {
    return StatusOut(status.value == MPI_STATUS_IGNORE ? nullptr : non_null(status));
  }
};

struct Statuses {
  static StatusesOut view(Argument<MPI_Status*> statuses, Count length) {
    return {statuses.value == MPI_STATUSES_IGNORE ? nullptr : elements(statuses, length).data()};
  }
};

// A status that the call reads or changes, so that it cannot be ignored.
struct RealStatus {
  template <class C>
  static C& read(Argument<C*> status) {
    if (status.value == MPI_STATUS_IGNORE) fail(ErrorClass::arg, status.name, " is MPI_STATUS_IGNORE");
    return *non_null(status);
  }
};

// Requests are not reference-counted: the handle is their only owner.
struct RequestHandle {
  static Request& read(Argument<MPI_Request> handle) { return Object<Request>::read(handle); }
  static MPI_Request write(const Request& request) {
    if (request.index() == 0) __builtin_unreachable();
    return handle_of<Request>(request.index());
  }
  static MPI_Request write(const Request* request) { return write(*request); }

  [[gnu::cold, gnu::noinline]] static ErrorOwner owner(MPI_Request handle) {
    const Request* request = find_object<Request>(handle);
    return owner_of(request == nullptr ? nullptr : request->communicator());
  }
};

// The wait and test families pass over MPI_REQUEST_NULL, so they read each handle for themselves.
struct AnyRequest : RequestHandle {
  static MPI_Request read(Argument<MPI_Request> handle) { return handle.value; }
};

struct MessageHandle : Object<p2p::MatchedMessage> {
  static ErrorOwner owner(MPI_Message handle) {
    const auto* message = find_object<p2p::MatchedMessage>(handle);
    return owner_of(message == nullptr ? nullptr : message->communicator.get());
  }
};

}  // namespace kind
}  // namespace skua::bindings
