// How the labels and memos of inspector.hpp travel. Messages without a label never come this way.

#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

bool put_bytes(transport::Endpoint& endpoint, Kind kind, const transport::Header& header,
               std::span<const std::byte> bytes) {
  std::byte* payload = endpoint.reserve(bytes.size());
  if (payload == nullptr) return false;
  std::memcpy(payload, bytes.data(), bytes.size());
  endpoint.commit(packet_kind(kind), header, bytes.size());
  return true;
}

void inspect(const Label& label, const Selector& message, const ReceiveRequest& receive) {
  if (receive.port.is_inspected) inspector->match(label, message, receive);
}

}  // namespace

void SendRequest::label_as(const Buffer& message) {
  if (port.is_inspected) label = std::make_unique<Label>(inspector->label(message));
}

bool Engine::put_label(SendRequest& send) {
  if (send.peer.labelled != &send) {
    if (!put_bytes(*send.peer.endpoint, Kind::label, send.header, *send.label)) return false;
    send.peer.labelled = &send;
  }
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
  if (kind == Kind::label)
    peer.label = std::make_unique<ArrivedLabel>(ArrivedLabel{packet.header, decode<Label>(packet.payload)});
  return true;
}

bool Engine::on_labelled(Peer& peer, transport::Packet packet) {
  if (static_cast<Kind>(packet.kind) == Kind::labelled_eager) packet.kind = packet_kind(Kind::eager);
  const transport::Header& header = packet.header;
  const std::unique_ptr<ArrivedLabel> arrived = std::move(peer.label);
  // Any other label is that of a send that was cancelled before its message left.
  if (arrived && arrived->header.context == header.context) {
    Matcher& queues = matcher(header.context);
    const Selector selector{header.source, header.tag};
    if (const ReceiveRequest* receive = queues.posted.find_receive(selector)) {
      inspect(arrived->label, selector, *receive);
    } else {
      labels_[{header.context, queues.unexpected.next_sequence()}] = arrived->label;
    }
  }
  return receive(peer.id, packet);
}

void Engine::inspect_unexpected(const Message& message, const ReceiveRequest& receive) {
  if (const auto kept = labels_.extract({receive.port.context(), message.sequence}))
    inspect(kept.mapped(), message.selector, receive);
}

}  // namespace skua::p2p
