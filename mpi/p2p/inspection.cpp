// How the labels and memos of inspector.hpp travel. Messages without a label never come this way.

#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

bool put_bytes(transport::Endpoint& endpoint, Kind kind, const transport::Header& header,
               std::span<const std::byte> bytes) {
  std::byte* payload = endpoint.reserve(bytes.size());
  if (payload == nullptr) return false;
  if (!bytes.empty()) std::memcpy(payload, bytes.data(), bytes.size());
  endpoint.commit(packet_kind(kind), header, bytes.size());
  return true;
}

// Its own operator compares byte by byte.
bool is_same(const Label& one, const Label& other) { return std::memcmp(&one, &other, sizeof one) == 0; }

Labels& labels_of(Peer& peer) {
  if (!peer.labels) peer.labels = std::make_unique<Labels>();
  return *peer.labels;
}

void inspect(const Label& label, const Selector& message, const ReceiveRequest& receive) {
  if (receive.port().is_inspected) inspector->match(label, message, receive.buffer);
}

}  // namespace

void SendRequest::label_as(const Buffer& message) {
  if (port().is_inspected) label = std::make_unique<Label>(inspector->label(message));
}

bool Engine::put_label(SendRequest& send) {
  if (send.peer.labelled == &send) return true;
  Label& last = labels_of(send.peer).sent;
  const std::span<const std::byte> news(send.label->data(), is_same(*send.label, last) ? 0 : last.size());
  if (!put_bytes(*send.peer.endpoint, Kind::label, send.header, news)) return false;
  last = *send.label;
  send.peer.labelled = &send;
  return true;
}

[[gnu::flatten]] bool Engine::try_send_labelled(Peer& peer, const transport::Header& header,
                                                const Buffer& buffer) {
  const std::size_t bytes = buffer.bytes();
  if (!peer.labels || !peer.endpoint || peer.circuit != nullptr || peer.has_ended ||
      bytes > peer.packet_limit)
    return false;
  if (bytes <= transport::shm::Cell::capacity) peer.channel().prepare_to_answer();
  const auto fill = [&](std::byte* payload) { pack_payload(buffer, 0, {payload, bytes}); };
  return inspector->suits(peer.labels->sent, buffer) &&
         put_eager(peer, header, bytes, fill, Kind::labelled_eager);
}

[[gnu::flatten]] bool Engine::take_labelled(transport::shm::Inbound& channel, ContextId context,
                                            Selector selector, const Buffer& buffer, Status& status) {
  const transport::shm::Cell::Label cell = channel.label();
  transport::Packet packet = channel.front(cell);
  const Peer& sender = peer(channel.sender());
  if (packet.kind != packet_kind(Kind::labelled_eager) || !sender.labels || sender.label || sender.has_ended)
    return false;
  packet.kind = packet_kind(Kind::eager);
  if (!take_whole(sender.id, packet, context, selector, {buffer.data(), buffer.bytes()}, status))
    return false;
  channel.pop(cell);
  inspector->match(sender.labels->arrived, {status.source, status.tag}, buffer);
  return true;
}

bool Engine::try_send_memo(Peer& peer, std::span<const std::byte> memo) {
  return peer.has_ended || put_bytes(connect(peer), Kind::memo, {}, memo);
}

void Engine::ask_for_echo(Peer& peer) {
  peer.awaits_echo = !peer.has_ended;
  send_control(peer, Kind::ask_for_echo);
}

bool Engine::on_inspection_packet(Peer& peer, const transport::Packet& packet) {
  const auto kind = static_cast<Kind>(packet.kind);
  if (kind == Kind::ask_for_echo) send_control(peer, Kind::echo);
  if (kind == Kind::echo) peer.awaits_echo = false;
  if (inspector == nullptr) return true;
  if (kind == Kind::memo) inspector->read_memo(lane_, packet.payload);
  if (kind != Kind::label) return true;
  if (!packet.payload.empty()) labels_of(peer).arrived = decode<Label>(packet.payload);
  peer.label = packet.header.context;
  return true;
}

bool Engine::on_labelled(Peer& peer, transport::Packet packet) {
  const transport::Header& header = packet.header;
  const bool is_whole = static_cast<Kind>(packet.kind) == Kind::labelled_eager;
  if (is_whole) packet.kind = packet_kind(Kind::eager);
  // A label for another context is that of a send that was cancelled before its message left.
  const bool is_announced = std::exchange(peer.label, std::nullopt) == header.context;
  if (!peer.labels || !(is_whole || is_announced)) return receive_unusual(peer, packet);

  Matcher& queues = matcher(header.context);
  const Selector selector{header.source, header.tag};
  const ReceiveRequest* posted = queues.posted.find_receive(selector);
  if (posted != nullptr) inspect(peer.labels->arrived, selector, *posted);
  const bool goes_on = receive_unusual(peer, packet);
  if (posted == nullptr) labels_[queues.unexpected.last()] = peer.labels->arrived;
  return goes_on;
}

void Engine::inspect_unexpected(const Message& message, const ReceiveRequest& receive) {
  if (const auto kept = labels_.find(&message); kept != labels_.end())
    inspect(kept->second, message.selector, receive);
}

}  // namespace skua::p2p
