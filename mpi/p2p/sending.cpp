// The sender's half of the protocols.

#include <algorithm>

#include "mpi/base/parameters.hpp"
#include "mpi/p2p/port.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::p2p {
namespace {

using Stage = SendRequest::Stage;

// Longer messages go in pieces, so that the receiver copies one out while the sender copies the next in.
constexpr std::size_t single_packet_limit = 32 * KiB;
constexpr std::size_t worth_lending_in_pieces = 512 * KiB;
constexpr std::int64_t full_allowance = 256 * KiB;

std::size_t fragment_bytes(const SendRequest& send) {
  const std::size_t limit = send.peer.endpoint->payload_limit();
  // A copy from a device costs microseconds whatever its size, and so does a packet on a network.
  if (send.buffer.device != nullptr || send.peer.circuit != nullptr) return limit;
  if (send.wanted >= 16 * limit) return limit;
  return std::min({round_up(divide_up(send.wanted, 2), KiB), single_packet_limit, limit});
}

bool suits_sending_in_place(const SendRequest& send, std::size_t bytes) {
  return send.peer.circuit != nullptr && bytes > transport::network::Parcel::small_capacity &&
         send.buffer.is_plain() && send.peer.circuit->abilities().sends_bodies_apart;
}

// Sends a packet of `value` and then the first `data_bytes` of the send's data. False if there is no room.
template <class Value>
bool put(Peer& peer, Kind kind, const transport::Header& header, const Value& value,
         SendRequest* send = nullptr, std::size_t data_bytes = 0) {
  std::byte* payload = peer.endpoint->reserve(sizeof value + data_bytes);
  if (payload == nullptr) return false;
  std::memcpy(payload, &value, sizeof value);
  if (data_bytes != 0) send->read(0, {payload + sizeof value, data_bytes});
  peer.endpoint->commit(packet_kind(kind), header, sizeof value + data_bytes);
  return true;
}

// True if there was room for any.
bool put_controls(Peer& peer) {
  const auto unsent = std::ranges::find_if_not(peer.controls, [&](const WaitingControl& waiting) {
    return put(peer, waiting.kind, waiting.header, waiting.control);
  });
  const bool moved = unsent != peer.controls.begin();
  peer.controls.erase(peer.controls.begin(), unsent);
  return moved;
}

}  // namespace

[[gnu::flatten]] bool Engine::put_plain(Peer& peer, transport::Header header,
                                        std::span<const std::byte> data) {
  transport::shm::ShmEndpoint& endpoint = peer.channel();
  if (data.size() > transport::shm::Cell::capacity || !endpoint.has_free_cell()) [[unlikely]]
    return put_longer(peer, header, data);
  if (!peer_allows(peer, data.size())) [[unlikely]]
    return false;
  peer.count_eager(data.size());
  endpoint.send_in_cell(packet_kind(Kind::eager), header, data);
  return true;
}

[[gnu::flatten, gnu::noinline]] bool Engine::put_longer(Peer& peer, transport::Header header,
                                                        std::span<const std::byte> data) {
  return put_eager(peer, header, data.size(),
                   [&](std::byte* payload) { copy_to_shared(payload, data.data(), data.size()); });
}

[[gnu::flatten]] bool Engine::try_send_in_pieces(Peer& peer, transport::Header header, const Buffer& buffer) {
  const std::size_t bytes = buffer.bytes();
  // Each piece could cost a receiver with a device a copy of its own.
  if (peer.short_cut_bound == 0 || bytes > peer.eager_limit || !buffer.is_plain() ||
      accelerator::may_have_devices())
    return false;
  transport::shm::ShmEndpoint& endpoint = peer.channel();
  const std::size_t step = bytes <= single_packet_limit ? worth_pieces / 2 : worth_pieces;
  if (!endpoint.suits_pieces(bytes, step) || !peer_allows(peer, bytes)) return false;
  peer.count_eager(bytes);
  endpoint.send_in_cell(packet_kind(Kind::eager_head), header, std::as_bytes(std::span(&bytes, 1)));
  for (std::size_t sent = 0; sent < bytes; sent += step) {
    const std::size_t piece = std::min(step, bytes - sent);
    copy_to_shared(endpoint.reserve(piece), buffer.data() + sent, piece);
    endpoint.commit(packet_kind(Kind::fragment), header, piece);
  }
  return true;
}

[[gnu::flatten]] bool Engine::put_packed(Peer& peer, transport::Header header, const Buffer& buffer) {
  const std::size_t bytes = buffer.bytes();
  return put_eager(peer, header, bytes,
                   [&](std::byte* payload) { pack_to_shared(buffer, 0, {payload, bytes}); });
}

void Engine::add_to_sent_stock() {
  Request::create<SentRequest>(lane_, lane_).publish(nullptr).add_to(sent_stock_);
}

bool Engine::put_data(SendRequest& send, Kind kind, std::size_t bytes) {
  if (suits_sending_in_place(send, bytes)) return send_in_place(send, kind, bytes);
  std::byte* payload = send.peer.endpoint->reserve(bytes);
  if (payload == nullptr) return false;
  send.read(send.sent, {payload, bytes});
  send.peer.endpoint->commit(packet_kind(kind), send.header, bytes);
  send.sent += bytes;
  return true;
}

bool Engine::put_offer(SendRequest& send) {
  Peer& peer = send.peer;
  Offer offer{.send = &send, .bytes = send.buffer.bytes()};
  const bool with_data = offer.bytes <= inline_offer_limit;
  peer.are_offers_awaited = send.is_awaited && (peer.offered.empty() || peer.are_offers_awaited);
  if (!with_data && peer.circuit != nullptr) return offer_over_network(send);
  if (!with_data && send.buffer.device != nullptr) return put_device_offer(send);
  if (!with_data && send.buffer.is_plain())
    offer.memory = peer.endpoint->expose(send.buffer.data(), offer.bytes, peer.are_offers_awaited);
  return put(peer, Kind::offer, send.header, offer, &send, with_data ? offer.bytes : 0);
}

transport::Endpoint& Engine::connect(Peer& peer) {
  if (peer.endpoint) return *peer.endpoint;
  const bool is_near = transport::shares_memory_with(peer.id);
  if (!is_near && network_ == nullptr)
    fail(ErrorClass::intern, "there is no network to reach ", transport::describe(peer.id));
  peer.endpoint = is_near ? node_.connect(peer.id) : network_->connect(peer.id);
  peer.circuit = is_near ? nullptr : &network_->circuit_to(peer.id);
  const bool knows_best = !is_near && parameters().eager_limit.source() == "default";
  peer.eager_limit = std::min(knows_best ? SIZE_MAX : eager_limit_, peer.endpoint->eager_limit());
  peer.packet_limit = std::min(peer.eager_limit, peer.endpoint->payload_limit());
  if (is_near) {
    peer.packet_limit = std::min(peer.packet_limit, single_packet_limit);
    // The short cut has no place for a label.
    if (inspector == nullptr) peer.short_cut_bound = peer.packet_limit + 1;
  }
  return *peer.endpoint;
}

void Engine::submit(SendRequest& send) {
  if (faults::any() && refuses(send)) [[unlikely]]
    return;
  Peer& peer = send.peer;
  connect(peer);
  if (!peer_allows(peer, std::min(send.buffer.bytes(), peer.eager_limit))) {
    poll();
    if (!peer.is_stalled && !peer.held) peer.allowance = full_allowance;
    if (peer.circuit == nullptr) peer.channel().adapt(peer.eager_arrivals);
  }
  send.stage = Stage::announce;
  peer.backlog.push_back(send);
  send_or_stall(peer);
}

void Engine::submit_to_batch(SendRequest& send) {
  if (faults::any() && refuses(send)) [[unlikely]]
    return;
  Peer& peer = send.peer;
  const bool waits = device_batch_.admits(send);
  if (waits) {
    send.stage = Stage::announce;
    peer.backlog.push_back(send);
    stall(peer);
  } else {
    submit(send);
  }
  if ((waits || peer.device.recent_sends == 0) && device_batch_.note(send)) poll();
}

void Engine::send_control(Peer& peer, Kind kind, const Control& control, const transport::Header& header) {
  if (peer.has_ended) return;
  connect(peer);
  if (peer.controls.empty() && put(peer, kind, header, control)) return;
  peer.controls.push_back({kind, control, header});
  send_or_stall(peer);
}

bool Engine::has_waiting(const Peer& peer) {
  return !peer.controls.empty() || !peer.backlog.empty() || !peer.recalls.empty() ||
         (peer.held && (!peer.has_paused_us || peer.held->may_have_answer()));
}

void Engine::send_or_stall(Peer& peer) {
  if (peer.is_stalled) return;
  send_waiting(peer);
  if (has_waiting(peer)) stall(peer);
}

void Engine::stall(Peer& peer) {
  peer.allowance = -1;
  if (!std::exchange(peer.is_stalled, true)) stalled_.push_back(&peer);
}

// True if anything was sent. It sends no more than its allowance, so that a pause is heard in time.
bool Engine::send_waiting(Peer& peer) {
  bool moved = false;
  for (std::int64_t allowance = full_allowance;; moved = true) {
    if (!peer.controls.empty()) moved |= put_controls(peer);
    if (!peer.controls.empty() || allowance < 0) return moved;
    if (peer.backlog.empty() && !(peer.held && release_held(peer))) return moved;

    SendRequest& send = *peer.backlog.first();
    if (peer.held && send.stage == Stage::announce) [[unlikely]] {
      peer.backlog.erase(send);
      send.stage = Stage::await_release;
      peer.held->add(send);
      continue;
    }
    const std::size_t sent_before = send.sent;
    if (!advance(send)) return moved || send.sent != sent_before;
    allowance -= static_cast<std::int64_t>(send.sent + sizeof(Message));
    peer.backlog.erase(send);
    if (send.stage != Stage::send_fragments || (peer.circuit != nullptr && await_departure(send))) {
      peer.offered.push_back(send);
    } else {
      send.end();
    }
  }
}

// Sends what there is room for. True if the send has nothing more to send for now.
bool Engine::advance(SendRequest& send) {
  if (send.stage == Stage::announce && !announce(send)) return false;
  if (send.stage == Stage::await_reply) return true;
  if (send.stage == Stage::lend_pieces) return lend_pieces(send);
  if (send.stage == Stage::begin_stream) {
    if (!put(send.peer, Kind::stream_head, {}, Control{nullptr, send.receive, send.wanted})) return false;
    send.stage = Stage::send_fragments;
  }
  for (const std::size_t step = fragment_bytes(send); send.sent < send.wanted;) {
    if (!put_data(send, Kind::fragment, std::min(step, send.wanted - send.sent))) return false;
  }
  return true;
}

// Chooses the protocol and sends its first packet.
bool Engine::announce(SendRequest& send) {
  Peer& peer = send.peer;
  const std::size_t bytes = send.buffer.bytes();
  send.sent = 0;
  send.wanted = bytes;
  if (send.label && !put_label(send)) return false;
  if (send.could_be_eager()) {
    const Kind whole = send.label ? Kind::labelled_eager : Kind::eager;
    const bool announced = bytes <= peer.packet_limit ? put_data(send, whole, bytes)
                           : suits_sending_in_place(send, bytes)
                               ? put_opening(send)
                               : put(peer, Kind::eager_head, send.header, bytes);
    if (!announced) return false;
    peer.count_eager(bytes);
    send.number = peer.eager_messages;
    send.stage = Stage::send_fragments;
  } else {
    if (!put_offer(send)) return false;
    ++rendezvous_messages_;
    rendezvous_bytes_ += bytes;
    send.stage = Stage::await_reply;
  }
  peer.labelled = nullptr;
  return true;
}

void Engine::on_reply(Peer& peer, Kind kind, const Control& control) {
  SendRequest& send = *control.send;
  if (send.loan != 0) recall_loan(send);
  if (send.buffer.device != nullptr) end_device_offer(send, kind, control);
  peer.offered.erase(send);
  if (kind != Kind::clear_to_send) {
    send.status.cancelled = kind == Kind::cancelled;
    return send.complete();
  }
  send.stage = peer.circuit != nullptr && control.value >= worth_lending_in_pieces ? Stage::lend_pieces
                                                                                   : Stage::begin_stream;
  peer.endpoint->note_streaming();
  send.receive = control.receive;
  send.wanted = control.value;
  peer.backlog.push_back(send);
  send_or_stall(peer);
}

}  // namespace skua::p2p
