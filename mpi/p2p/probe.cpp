// Probes, and the receives of matched probes.

#include "mpi/core/completion.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

[[maybe_unused]] const MatchedMessage& no_process_at_load = MatchedMessage::no_process();

[[gnu::cold]] void throw_if_in_vain(const Selector& wanted, Port& port) {
  std::optional<Error> fault = port.fault_from(wanted.source);
  if (!fault && wanted.source == any_source) fault = port.health().wildcard_fault();
  if (fault && !port.lane().progress()) throw Error(*fault);
}

// Needs the lane's lock.
Message* look_for(const Selector& wanted, Communicator& comm, bool blocking) {
  Port& port = Port::of(comm);
  Message* message = nullptr;
  const auto found = [&] {
    message = port.probe(wanted);
    if (message == nullptr && faults::any()) [[unlikely]]
      throw_if_in_vain(wanted, port);
    return message != nullptr;
  };
  if (blocking) {
    comm.lane().wait_until(
        found, nullptr, [&] { return Awaited{.comm = &comm, .source = wanted.source, .tag = wanted.tag}; });
  } else {
    comm.lane().test(found);
  }
  return message;
}

std::optional<Status> peek(const Selector& wanted, Communicator& comm, bool blocking) {
  if (wanted.source == proc_null) return Status{.source = proc_null};
  const Guard guard(comm.lane().mutex);
  Message* message = look_for(wanted, comm, blocking);
  return message != nullptr ? std::optional(message->status()) : std::nullopt;
}

Ref<MatchedMessage> claim(const Selector& wanted, Communicator& comm, bool blocking) {
  if (wanted.source == proc_null) return MatchedMessage::no_process();
  const Guard guard(comm.lane().mutex);
  Message* message = look_for(wanted, comm, blocking);
  if (message == nullptr) return nullptr;
  Ref<MatchedMessage> matched = make_ref<MatchedMessage>(comm, *message, message->status());
  Port& port = Port::of(comm);
  port.engine().claim(port, *message);
  return matched;
}

}  // namespace

MatchedMessage& MatchedMessage::no_process() {
  static MatchedMessage& message = *new MatchedMessage(Predefined{no_process_index});
  return message;
}

Status probe(int source, int tag, Communicator& comm) { return *peek({source, tag}, comm, true); }

std::optional<Status> iprobe(int source, int tag, Communicator& comm) {
  return peek({source, tag}, comm, false);
}

Ref<MatchedMessage> mprobe(int source, int tag, Communicator& comm) {
  return claim({source, tag}, comm, true);
}

Ref<MatchedMessage> improbe(int source, int tag, Communicator& comm) {
  return claim({source, tag}, comm, false);
}

Request& imreceive(const Buffer& buffer, MatchedMessage& message) {
  if (message.is_predefined()) return FinishedRequest::received_from_nobody();
  Communicator& comm = *message.communicator;
  const Guard guard(comm.lane().mutex);
  Port& port = Port::of(comm);
  auto& request = Request::create<ReceiveRequest>(comm.lane(), port, buffer, any_source, any_tag);
  port.engine().hand_over(*std::exchange(message.message, nullptr), request);
  return request.publish(&comm);
}

void mreceive(const Buffer& buffer, MatchedMessage& message, Status& status) {
  Request& request = imreceive(buffer, message);
  wait(request);
  const Outcome outcome = request.finish();
  status = outcome.status;
  if (outcome.failure) throw outcome.failure->error;
}

}  // namespace skua::p2p
