// The receiver's half of the protocols.
//
// A handler returns whether the transport should go on delivering. It says no once the program has what it
// asked for: packets left in the transport cost nothing and hold the sender back, unlike unexpected messages.

#include "mpi/base/copy_past_cache.hpp"
#include "mpi/base/events.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

Selector selector_of(const transport::Header& header) { return {header.source, header.tag}; }

ReceiveRequest* take_receive(Matcher& matcher, const transport::Header& header) {
  ReceiveRequest* receive = matcher.posted.find_receive(selector_of(header));
  if (receive != nullptr) matcher.posted.erase(*receive);
  return receive;
}

// A later search can index the whole queue at once, so each message pays for that in advance.
std::size_t charge_for(const Message& message) {
  return round_up(message.footprint(), Pool::granule) + MatchQueue<Message>::index_bytes_per_entry;
}

}  // namespace

inline void Engine::deliver(ReceiveRequest& receive, std::span<const std::byte> message) {
  if (receive.buffer.device != nullptr && device_batch_.take(receive, message)) [[unlikely]]
    return;
  receive.write(0, message);
  receive.complete();
}

[[gnu::flatten]] bool Engine::poll() {
  if (device_batch_.has_sends()) [[unlikely]]
    device_batch_.fetch();
  const bool moved = node_.poll([this](transport::shm::Inbound& channel) {
    Peer& sender = peer(channel.sender());
    channel.drain([&](const transport::Packet& packet) { return receive(sender, packet); });
  });
  if (network_ != nullptr || device_batch_.has_receives() || !stalled_.empty() || is_early_blocked_)
    return poll_rest(moved);
  return moved;
}

bool Engine::receive(ProcessId from, const transport::Packet& packet) { return receive(peer(from), packet); }

// Most packets are a whole message that the oldest receive of its context can take with one plain copy.
bool Engine::receive(Peer& sender, const transport::Packet& packet) {
  const auto [kind, header, payload] = packet;
  if (static_cast<Kind>(kind) == Kind::eager) [[likely]] {
    MatchQueue<ReceiveRequest>& posted = matcher(header.context).posted;
    ReceiveRequest* receive = posted.first();
    if (receive != nullptr && receive->selector.accepts(selector_of(header)) && receive->buffer.is_plain() &&
        payload.size() <= receive->buffer.bytes()) [[likely]] {
      std::byte* room = receive->buffer.data();
      receive->accept(selector_of(header), payload.size());
      copy_bytes(room, payload.data(), payload.size());
      ++sender.eager_arrivals;
      posted.erase_first();
      receive->complete();
      if (posted.empty()) sender.prepare_to_answer(payload.size());
      return !posted.empty();
    }
  }
  return receive_unusual(
      sender, {kind, {header.context, header.source, header.tag}, {payload.data(), payload.size()}});
}

[[gnu::noinline, gnu::flatten]] bool Engine::receive_unusual(Peer& sender, const transport::Packet& packet) {
  if (static_cast<Kind>(packet.kind) != Kind::eager) return on_protocol_packet(sender, packet);
  ++sender.eager_arrivals;
  Matcher& queues = matcher(packet.header.context);
  if (ReceiveRequest* receive = take_receive(queues, packet.header)) {
    receive->accept(selector_of(packet.header), packet.payload.size());
    deliver(*receive, packet.payload);
    return !queues.posted.empty();
  }
  Message& message = keep(queues, sender, packet.header, packet.payload.size());
  copy_bytes(message.payload().data(), packet.payload.data(), packet.payload.size());
  return true;
}

[[gnu::noinline]] bool Engine::on_protocol_packet(Peer& peer, const transport::Packet& packet) {
  const auto kind = static_cast<Kind>(packet.kind);
  if (peer.has_ended) return true;
  if (kind == Kind::fragment) return on_fragment(peer, packet.payload);
  if (kind == Kind::labelled_eager || (kind < Kind::labelled_eager && peer.label))
    return on_labelled(peer, packet);
  if (kind >= Kind::label) return on_inspection_packet(peer, packet);
  if (kind == Kind::eager_head) return on_eager_head(peer, packet);
  if (kind == Kind::offer) return on_offer(peer, packet);
  if (kind == Kind::lent_piece) return on_lent_piece(peer, decode<LentPiece>(packet.payload));

  const auto control = decode<Control>(packet.payload);
  if (kind >= Kind::pause) {
    on_flow_control(peer, kind, packet.header, control.value);
    return true;
  }
  switch (kind) {
    case Kind::revoked: faults::note_revoked(control.value); return true;
    case Kind::stream_head:
      peer.expected.erase(*control.receive);
      peer.incoming = {control.receive, nullptr, 0, control.value};
      return true;
    case Kind::cancel: on_cancel(peer, control); return true;
    case Kind::recall: on_recall(peer, control); return true;
    case Kind::recalled:
    case Kind::too_late: end_recall(peer, control.value, kind == Kind::recalled); return false;
    default: on_reply(peer, kind, control); return false;
  }
}

bool Engine::on_eager_head(Peer& peer, const transport::Packet& packet) {
  const auto bytes = decode<std::size_t>(packet.payload);
  ++peer.eager_arrivals;
  Matcher& queues = matcher(packet.header.context);
  if (ReceiveRequest* receive = take_receive(queues, packet.header)) {
    receive->accept(selector_of(packet.header), bytes);
    peer.incoming = {receive, nullptr, 0, bytes};
  } else {
    peer.incoming = {nullptr, &keep(queues, peer, packet.header, bytes), 0, bytes};
  }
  return true;
}

bool Engine::on_fragment(Peer& peer, std::span<const std::byte> payload) {
  auto& [receive, message, arrived, bytes] = peer.incoming;
  if (receive != nullptr && receive->buffer.is_plain() &&
      payload.data() == receive->buffer.data() + arrived) {
    // The network has put it there.
  } else if (receive != nullptr && outgrows_cache(bytes) && receive->buffer.is_plain() &&
             bytes <= receive->status.bytes) {
    copy_past_cache(receive->buffer.data() + arrived, payload.data(), payload.size());
  } else if (receive != nullptr) {
    receive->write(arrived, payload);
  } else {
    std::memcpy(message->payload().data() + arrived, payload.data(), payload.size());
  }
  arrived += payload.size();
  if (arrived < bytes) return true;
  if (receive != nullptr) receive->complete();
  peer.incoming = {};
  return false;
}

bool Engine::on_offer(Peer& peer, const transport::Packet& packet) {
  Matcher& queues = matcher(packet.header.context);
  if (ReceiveRequest* receive = take_receive(queues, packet.header)) {
    take_offer(peer, selector_of(packet.header), packet.payload, *receive);
    return !queues.posted.empty();
  }
  Message& message = keep(queues, peer, packet.header, packet.payload.size());
  message.is_offer = 1;
  message.number = 0;
  std::memcpy(message.payload().data(), packet.payload.data(), packet.payload.size());
  return true;
}

void Engine::take_offer(Peer& peer, const Selector& selector, std::span<const std::byte> payload,
                        ReceiveRequest& receive) {
  const auto offer = decode<Offer>(payload);
  const std::span<const std::byte> data =
      payload.subspan(offer.is_from_device ? payload.size() : sizeof offer);
  receive.accept(selector, offer.bytes);
  const std::size_t wanted = receive.status.bytes;
  std::optional<DeviceRoute> route = DeviceRoute::by_size;
  transport::Endpoint& endpoint = connect(peer);
  if (wanted <= data.size()) {
    receive.write(0, data);
  } else if (peer.has_ended || peer.circuit != nullptr) {
    if (!peer.has_ended && fetch_loan(peer, offer, receive)) return;
    route.reset();
  } else if (offer.is_from_device || receive.buffer.device != nullptr) {
    route = take_device_offer(peer, payload, receive);
  } else if (offer.memory.address == 0 || !receive.buffer.is_plain() ||
             endpoint.prefers_packets(offer.memory, wanted) ||
             !endpoint.copy(transport::Direction::read, offer.memory, {receive.buffer.data(), wanted})) {
    route.reset();
  }
  if (!route) {
    expect(peer, receive);
    return send_control(peer, Kind::clear_to_send, {offer.send, &receive, wanted});
  }
  send_control(peer, Kind::received, {offer.send, nullptr, static_cast<std::uint64_t>(*route)});
  receive.complete();
}

bool Engine::take_unexpected(Matcher& matcher, ReceiveRequest& receive) {
  Message* message = matcher.unexpected.find_message(receive.selector);
  if (message == nullptr) return false;
  matcher.unexpected.erase(*message);
  hand_over(*message, receive);
  return true;
}

void Engine::hand_over(Message& message, ReceiveRequest& receive) {
  notify(Event::unexpected_received, receive.port().context(), message.selector.source, message.selector.tag);
  if (!labels_.empty()) [[unlikely]]
    inspect_unexpected(message, receive);
  Peer& sender = peer(message.from);
  if (message.is_offer) {
    take_offer(sender, message.selector, message.payload(), receive);
  } else if (sender.incoming.message == &message) {
    receive.accept(message.selector, message.payload_bytes);
    receive.write(0, message.payload().first(sender.incoming.arrived));
    sender.incoming.message = nullptr;
    sender.incoming.receive = &receive;
  } else {
    receive.accept(message.selector, message.payload_bytes);
    deliver(receive, message.payload());
  }
  discard(message);
}

[[gnu::flatten]] Message& Engine::keep(Matcher& matcher, Peer& peer, const transport::Header& header,
                                       std::size_t payload_bytes) {
  auto& message = *new (lane_.pool.allocate(sizeof(Message) + payload_bytes)) Message;
  message.selector = selector_of(header);
  message.number = peer.eager_arrivals;
  message.from = peer.id;
  message.payload_bytes = payload_bytes;
  message.is_offer = 0;
  matcher.unexpected.push(message);

  ++unexpected_messages_;
  unexpected_bytes_.raise(charge_for(message));
  notify(Event::unexpected_queued, header.context, header.source, header.tag);
  if (unexpected_bytes_ > unexpected_limit_ && !peer.asked) [[unlikely]]
    pause(peer);
  return message;
}

void Engine::discard(Message& message) {
  if (!labels_.empty()) [[unlikely]]
    labels_.erase(&message);
  unexpected_bytes_ -= charge_for(message);
  lane_.pool.release(&message, message.footprint());
  if (!paused_.empty() && unexpected_bytes_ <= unexpected_limit_ / 2) [[unlikely]]
    resume_senders();
}

}  // namespace skua::p2p
