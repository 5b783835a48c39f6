// What the protocols do differently over a network, where a copy takes a while and needs both ends.
//
//   middle, one run  The first fragment stands in for the eager_head. The rest may arrive in place.
//   large, one run   An offer with a loan of the data. The receiver fetches it, and no reply is needed.
//   otherwise        If either end cannot use its buffer in place, the reply is clear_to_send. A long message
//                    then goes as lent_piece, lent_piece, ..., so that packing, the wire and unpacking
//                    overlap.

#include <algorithm>

#include "mpi/base/scratch.hpp"
#include "mpi/p2p/device_staging.hpp"
#include "mpi/p2p/native_memory.hpp"
#include "mpi/p2p/port.hpp"
#include "transport/network/choice.hpp"
#include "transport/network/network_transport.hpp"

namespace skua::p2p {
namespace {

using Stage = SendRequest::Stage;
using transport::network::Callback;
using transport::network::Circuit;
using transport::network::Memory;

constexpr int most_lent_pieces = 4;

// A copy to or from a device has a high fixed cost. One on the host should stay in the cache.
std::size_t piece_bytes(const Buffer& buffer) {
  return buffer.is_dense() || buffer.device != nullptr ? MiB : 256 * KiB;
}

void finish_send(SendRequest& send) {
  send.loan = 0;
  send.peer.offered.erase(send);
  send.end();
}

void finish_receive(ReceiveRequest& receive) {
  receive.sender->expected.erase(receive);
  receive.complete();
}

template <class Value>
bool write_packet(Circuit& circuit, const Value& value) {
  std::byte* payload = circuit.reserve(sizeof value);
  if (payload != nullptr) std::memcpy(payload, &value, sizeof value);
  return payload != nullptr;
}

}  // namespace

// Part of a message while it is on loan: in the program's buffer, or else staged. It deletes itself.
class Engine::Piece {
 public:
  Piece(Transfer& transfer, const Circuit& circuit, std::size_t offset, std::size_t bytes)
      : transfer_(transfer), offset_(offset) {
    const Buffer& buffer = transfer.buffer;
    if (const std::optional<Memory> own = in_place(circuit.abilities(), buffer, offset, bytes)) {
      memory_ = *own;
      return;
    }
    if (buffer.device != nullptr) stage_ = staging::take(bytes, *buffer.device);
    if (stage_.empty()) stage_ = (unpinned_ = Scratch(bytes)).span();
    memory_ = {stage_.data(), bytes};
  }
  ~Piece() {
    if (!stage_.empty() && unpinned_.data() == nullptr) staging::give_back(stage_);
  }
  Piece(const Piece&) = delete;
  Piece& operator=(const Piece&) = delete;

  const Memory& memory() const { return memory_; }
  std::span<std::byte> stage() const { return stage_; }

  static void on_returned(Piece& piece) {
    auto& send = static_cast<SendRequest&>(piece.transfer_);
    delete &piece;
    --send.pieces;
    if (send.stage != Stage::await_pieces) return;
    if (send.sent == send.wanted) return send.pieces == 0 ? finish_send(send) : void();
    send.stage = Stage::lend_pieces;
    send.peer.offered.erase(send);
    send.peer.backlog.push_back(send);
    send.port().engine().send_or_stall(send.peer);
  }

  static void on_fetched(Piece& piece) {
    auto& receive = static_cast<ReceiveRequest&>(piece.transfer_);
    if (!piece.stage_.empty()) receive.write(piece.offset_, piece.stage_);
    receive.missing -= piece.memory_.bytes;
    delete &piece;
    if (receive.missing == 0) finish_receive(receive);
  }

 private:
  Transfer& transfer_;
  std::size_t offset_;
  Memory memory_;
  std::span<std::byte> stage_;
  Scratch unpinned_;
};

void Engine::attach_network() {
  for (int index = 0; index < Lane::count(); ++index) {
    Engine& engine = of(Lane::at(index));
    const Guard guard(engine.lane_.mutex);
    transport::network::Worker* worker = transport::network::worker_of(index);
    if (worker != nullptr && engine.network_ == nullptr)
      engine.network_ = new transport::network::NetworkTransport(*worker, index);
  }
}

// Sending

// The short cut has no place for a label.
bool Engine::try_send_over_network(Peer& peer, transport::Header header, const Buffer& buffer) {
  const std::size_t bytes = buffer.bytes();
  if (bytes > peer.packet_limit || !buffer.is_plain() || inspector != nullptr || peer.allowance < 0 ||
      !peer.circuit->try_send(packet_kind(Kind::eager), header, {buffer.data(), bytes}))
    return false;
  // Only now, since submit() charges for what comes to it.
  peer_allows(peer, bytes);
  peer.count_eager(bytes);
  return true;
}

bool Engine::send_in_place(SendRequest& send, Kind kind, std::size_t bytes) {
  if (!send.peer.circuit->send_in_place(packet_kind(kind), send.header,
                                        {send.buffer.data() + send.sent, bytes}))
    return false;
  send.sent += bytes;
  return true;
}

bool Engine::put_opening(SendRequest& send) {
  send.sent = send.peer.circuit->send_opening(packet_kind(Kind::fragment), send.header,
                                              {send.buffer.data(), send.wanted});
  return send.sent != 0;
}

// True if the send is completed later.
bool Engine::await_departure(SendRequest& send) {
  send.stage = Stage::await_departure;
  return send.peer.circuit->await_departure(Callback::to<finish_send>(send));
}

bool Engine::offer_over_network(SendRequest& send) {
  Circuit& circuit = *send.peer.circuit;
  const std::size_t bytes = send.buffer.bytes();
  const auto data =
      bytes > inline_offer_limit ? in_place(circuit.abilities(), send.buffer, 0, bytes) : std::nullopt;
  const Circuit::LoanId loan = data ? circuit.next_loan() : 0;
  if (!write_packet(circuit, Offer{&send, bytes, {.address = loan}})) return false;
  send.loan = loan;
  if (data) {
    circuit.commit_with_loan(packet_kind(Kind::offer), send.header, *data, Callback::to<finish_send>(send));
  } else {
    circuit.commit(packet_kind(Kind::offer), send.header);
  }
  return true;
}

void Engine::recall_loan(SendRequest& send) { send.peer.circuit->recall(std::exchange(send.loan, 0)); }

bool Engine::lend_pieces(SendRequest& send) {
  Circuit& circuit = *send.peer.circuit;
  while (send.sent < send.wanted && send.pieces < most_lent_pieces) {
    const auto bytes = static_cast<std::uint32_t>(
        std::min({piece_bytes(send.buffer), circuit.abilities().transfer_limit, send.wanted - send.sent}));
    if (!write_packet(circuit, LentPiece{send.receive, send.sent, bytes, circuit.next_loan()})) return false;
    auto& piece = *new Piece(send, circuit, send.sent, bytes);
    if (!piece.stage().empty()) send.read(send.sent, piece.stage());
    circuit.commit_with_loan(packet_kind(Kind::lent_piece), {}, piece.memory(),
                             Callback::to<Piece::on_returned>(piece));
    send.sent += bytes;
    ++send.pieces;
  }
  send.stage = Stage::await_pieces;
  return true;
}

// Receiving

// Takes the first packet for a receive that has no request, if that is its message. All else is the engine's.
class Engine::Lookout final : public transport::Receiver {
 public:
  Lookout(Engine& engine, ContextId context, Selector selector, std::span<std::byte> room, Status& status)
      : engine_(engine), context_(context), selector_(selector), room_(room), status_(status) {}

  bool has_seen_packet() const { return has_seen_packet_; }
  bool has_message() const { return has_message_; }

  bool receive(ProcessId from, const transport::Packet& packet) override {
    if (std::exchange(has_seen_packet_, true)) return engine_.receive(from, packet);
    has_message_ = engine_.take_whole(from, packet, context_, selector_, room_, status_);
    return has_message_ || engine_.receive(from, packet);
  }
  void expect_fragments(ProcessId from, const transport::Header& header, std::size_t bytes) override {
    engine_.expect_fragments(from, header, bytes);
  }
  std::byte* place_of_next_fragment(ProcessId from) override { return engine_.place_of_next_fragment(from); }

 private:
  Engine& engine_;
  ContextId context_;
  Selector selector_;
  std::span<std::byte> room_;
  Status& status_;
  bool has_seen_packet_ = false;
  bool has_message_ = false;
};

// A poll of a socket is a system call, after which each return is mispredicted. So this polls from as few
// calls deep as it can. A message of several frames is better off finding its receive posted.
bool Engine::try_receive_over_network(ContextId context, Selector selector, std::span<std::byte> room,
                                      Status& status) {
  if (threads_enabled || room.size() > network_->abilities().frame_limit) return false;
  Lookout lookout(*this, context, selector, room, status);
  for (Backoff backoff; !lookout.has_seen_packet() && backoff.keep_spinning();) {
    if (network_->has_chores() || node_.find_packet() != nullptr || node_.needs_poll()) return false;
    network_->poll_library(lookout);
  }
  if (lookout.has_seen_packet() && network_->has_chores()) lane_.progress();
  return lookout.has_message();
}

void Engine::expect_fragments(ProcessId from, const transport::Header& header, std::size_t bytes) {
  receive(from, {packet_kind(Kind::eager_head), header, std::as_bytes(std::span(&bytes, 1))});
}

std::byte* Engine::place_of_next_fragment(ProcessId from) {
  const auto& [receive, message, arrived, bytes] = peer(from).incoming;
  const bool fits = receive != nullptr && receive->buffer.is_plain() && receive->status.bytes == bytes;
  return fits ? receive->buffer.data() + arrived : nullptr;
}

// False if the data has to be sent some other way.
bool Engine::fetch_loan(Peer& peer, const Offer& offer, ReceiveRequest& receive) {
  receive.missing = receive.status.bytes;
  if (offer.memory.address == 0 || receive.missing != offer.bytes) return false;
  const auto into = in_place(peer.circuit->abilities(), receive.buffer, 0, offer.bytes);
  if (!into) return false;
  expect(peer, receive);
  peer.circuit->fetch(offer.memory.address, *into, Callback::to<finish_receive>(receive));
  return true;
}

bool Engine::on_lent_piece(Peer& peer, const LentPiece& lent) {
  auto& piece = *new Piece(*lent.receive, *peer.circuit, lent.offset, lent.bytes);
  peer.circuit->fetch(lent.loan, piece.memory(), Callback::to<Piece::on_fetched>(piece));
  return true;
}

}  // namespace skua::p2p
