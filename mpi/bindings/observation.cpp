#include "mpi/bindings/observation.hpp"

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/comm/lifecycle.hpp"

namespace skua::bindings {
namespace {

// Field by field, because wide loads of what has just been stored narrowly stall.
[[gnu::flatten]] void set_if_valid(std::optional<Buffer>& buffer, const void* address, Count count,
                                   MPI_Datatype type) try {
  if (!runtime::is_active()) return;
  const Buffer valid = kind::Data::check({address, ""}, {count, ""}, {type, ""});
  buffer.emplace(valid.address, valid.count, valid.type, valid.device);
} catch (const Error&) {
  buffer.reset();
}

[[noreturn]] void fail_inactive() {
  if (comm::is_finalized()) fail(ErrorClass::other, "called after MPI_Finalize");
  if (runtime::has_started()) fail(ErrorClass::other, "called after the last session was finalized");
  fail(ErrorClass::other, "called before MPI_Init");
}

}  // namespace

void Observation::comm(MPI_Comm handle) noexcept { call_.comm = find_object<Communicator>(handle); }

void Observation::outgoing(const void* address, Count count, MPI_Datatype type) noexcept {
  set_if_valid(call_.outgoing, address, count, type);
}

void Observation::incoming(const void* address, Count count, MPI_Datatype type) noexcept {
  set_if_valid(call_.incoming, address, count, type);
}

void Observation::destination(int rank) noexcept { call_.destination = kind::Rank::read({rank}); }

void Observation::source(int rank) noexcept { call_.source = kind::Rank::read({rank}); }

void Observation::message(const MPI_Message* handle) noexcept {
  const auto* matched = handle != nullptr ? find_object<p2p::MatchedMessage>(*handle) : nullptr;
  if (matched == nullptr) return;
  call_.comm = matched->communicator.get();
  call_.source = matched->status.source;
}

void Observation::request(const MPI_Request* result) noexcept {
  request_ = result;
  call_.gives_request = true;
}

void Observation::note_request() noexcept { call_.request = find_object<Request>(*request_); }

int Observation::refuse() const { return refuse({}); }

int Observation::refuse(const ErrorOwner& owner) const try { fail_inactive(); } catch (const Error&) {
  return report_failure(call_.name, owner);
}

}  // namespace skua::bindings
