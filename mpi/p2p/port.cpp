#include "mpi/p2p/port.hpp"

namespace skua::p2p {

Port::Port(const Communicator& comm, Traffic traffic)
    : Port(comm, comm.context(traffic), comm.context(traffic)) {
  if (traffic == Traffic::local_collective) peers_ = comm.group();
  processes_ = peers_->members().data();
  needs_all_ = traffic == Traffic::collective || traffic == Traffic::local_collective;
}

Port::Port(const Communicator& comm, ContextId incoming, ContextId outgoing)
    : engine_(Engine::of(comm.lane())),
      context_(incoming),
      outgoing_context_(outgoing),
      matcher_(engine_.open(context_)),
      peers_(comm.remote_group()),
      processes_(peers_->members().data()),
      rank_(comm.rank()),
      health_(comm.health) {}

Port& Port::open_user_port(Communicator& comm) {
  comm.port = std::make_unique<Port>(comm, Traffic::user);
  if (faults::any() && comm.health.is_revoked()) comm.port->seal();
  return of(comm);
}

[[gnu::flatten]] ReceiveRequest& Port::start_unusual_receive(const Buffer& buffer, int source, int tag) {
  return start_receive(buffer, source, tag);
}

void Port::add_receive_to(RequestStock& stock) {
  Request::create<ReceiveRequest>(lane(), *this, Buffer{}, any_source, any_tag)
      .publish(nullptr)
      .add_to(stock);
}

void SendRequest::launch() {
  is_awaited = is_to_be_recalled = false;
  number = 0;
  if (buffer.device != nullptr && !synchronous) [[unlikely]] {
    fetched.reset();
    return port().engine().submit_to_batch(*this);
  }
  if (!synchronous && !port().is_sealed() && Engine::try_send(peer, header, buffer)) {
    number = peer.eager_messages;
    return complete();
  }
  port().engine().submit(*this);
}

void SendRequest::await() {
  const Guard guard(lane().mutex);
  note_awaited();
}

void SendRequest::note_awaited() {
  // The latest offer to a peer speaks for them all.
  if (is_complete() || std::exchange(is_awaited, true) || stage != Stage::await_reply || next != nullptr)
    return;
  for (const SendRequest* earlier = previous; earlier != nullptr; earlier = earlier->previous) {
    if (!earlier->is_awaited) return;
  }
  peer.are_offers_awaited = true;
  peer.endpoint->promise_to_poll();
}

[[gnu::flatten]] Outcome ReceiveRequest::finish() { return finish_as(*this); }

void ReceiveRequest::withdraw() {
  if (!std::exchange(is_posted, false)) return;
  port().matcher().posted.erase(*this);
  status = {.cancelled = true};
  complete();
}

void ReceiveRequest::truncate() {
  record(Error(ErrorClass::truncate, concat("the message from rank ", status.source, " has ", status.bytes,
                                            " bytes, but the receive buffer holds ", buffer.bytes())));
  status.bytes = buffer.bytes();
}

// Dense buffers are spared this, because programs do use them as bags of bytes.
void ReceiveRequest::check_whole_elements() {
  if (buffer.type->basic_elements_in(status.bytes)) return;
  record(Error(ErrorClass::type,
               concat("the message from rank ", status.source, " has ", status.bytes,
                      " bytes, which end inside a basic element of ", buffer.type->description())));
}

}  // namespace skua::p2p
