#pragma once

#include "mpi/core/request.hpp"
#include "mpi/p2p/inspector.hpp"
#include "mpi/p2p/match_queue.hpp"
#include "mpi/p2p/protocol.hpp"

namespace skua::p2p {

class Port;
struct Peer;

// A copy that lets the original stay in registers. It goes field by field, because wide loads of what has
// just been stored narrowly stall.
inline Buffer spill(const Buffer& buffer) {
  return {buffer.address, buffer.count, buffer.type, buffer.device};
}

// What sends and receives have in common.
class Transfer : public Request {
 public:
  Port& port() const { return *port_; }

  Buffer buffer;
  // For Transfers, which keeps a list of its own.
  Transfer* next_in_batch = nullptr;

 protected:
  Transfer(Lane& lane, Port& port, const Buffer& buffer)
      : Request(lane), buffer(spill(buffer)), port_(&port), type_(buffer.type) {}

  Port* port_;

 private:
  Ref<const Datatype> type_;
};

// A send that could not be done on the spot.
class SendRequest : public Transfer, public Queued<SendRequest> {
 public:
  // What the send has to do next.
  enum class Stage : std::uint8_t {
    announce,
    await_release,
    await_reply,
    begin_stream,
    send_fragments,
    // Over a network.
    lend_pieces,
    await_pieces,
    await_departure
  };

  SendRequest(Port& port, const Buffer& buffer, int destination, int tag, bool synchronous = false);

  void launch() override;
  void await() override;
  // The same, with the lane locked.
  void note_awaited();
  void cancel() override;
  void withdraw() override;
  // cancel() with the lane locked, for a send that is not complete.
  void withdraw_or_recall();
  // Completes a send that has no more to send, unless its message is to be recalled first.
  void end();

  // Says what the program has sent, which the buffer may be only a packed copy of.
  void label_as(const Buffer& message);

  bool could_be_eager() const;

  // Packs part of the data. A failure is recorded, because the receiver must still get its packets.
  void read(std::size_t offset, std::span<std::byte> out) {
    if (fetched) [[unlikely]]
      return copy_bytes(out.data(), fetched.get() + offset, out.size());
    try {
      pack_payload(buffer, offset, out);
    } catch (const Error& error) {
      record(error);
    }
  }

  Peer& peer;
  transport::Header header;
  const bool synchronous;
  bool is_to_be_recalled = false;
  // The sender has nothing else to do until the send is complete.
  bool is_awaited = false;
  Stage stage = Stage::announce;
  // Over a network: how many pieces are lent, and the loan that the offer has made.
  std::uint8_t pieces = 0;
  std::uint32_t loan = 0;
  // Among the eager messages to the peer, or else 0.
  std::uint64_t number = 0;
  // While fragments are sent.
  std::size_t sent = 0;
  std::size_t wanted = 0;
  ReceiveRequest* receive = nullptr;  // in the receiver
  // A copy of device data, while it is on offer.
  std::span<std::byte> staged;
  // A copy of device data that a DeviceBatch has made.
  std::shared_ptr<std::byte> fetched;
  // Null unless the port is inspected.
  std::unique_ptr<Label> label;
};

// Stands for a message that was sent on the spot, so that the program can still cancel it.
class SentRequest final : public Request, public Linked<SentRequest> {
 public:
  explicit SentRequest(Lane& lane);
  ~SentRequest() override;

  static SentRequest& take_from(RequestStock& stock, ProcessId receiver, std::uint64_t number) {
    auto& request = static_cast<SentRequest&>(Request::take_from(stock));
    request.receiver_ = receiver;
    request.number_ = number;
    request.status.cancelled = false;
    request.complete_at_once();
    return request;
  }

  // One that has gone back to its stock is reached only by a stale handle, and stays as it is.
  Outcome finish() override { return is_from_stock() ? Request::finish() : Outcome{}; }
  void free() override {
    if (is_from_stock()) Request::free();
  }
  void cancel() override;
  // It holds no communicator, so it can outlive its receiver, whose id then goes to another process.
  void forget(ProcessId id) {
    if (receiver_ == id) number_ = 0;
  }

 private:
  ProcessId receiver_ = 0;
  std::uint64_t number_ = 0;
};

class ReceiveRequest final : public Transfer, public Queued<ReceiveRequest> {
 public:
  ReceiveRequest(Port& port, const Buffer& buffer, int source, int tag);

  // For a predefined type, which needs no reference.
  static ReceiveRequest& take_from(RequestStock& stock, Port& port, const Buffer& buffer, Selector selector) {
    auto& request = static_cast<ReceiveRequest&>(Request::take_from(stock));
    request.port_ = &port;
    request.buffer = spill(buffer);
    request.selector = selector;
    return request;
  }

  Outcome finish() override;
  void withdraw() override;
  void launch() override;
  std::optional<Error> hindrance() override;

  // Matches the request to a message. status.bytes becomes what fits.
  void accept(const Selector& message, std::size_t bytes) {
    is_posted = false;
    status = {message.source, message.tag, bytes};
    if (bytes > buffer.bytes()) [[unlikely]]
      truncate();
    if (bytes < buffer.bytes() && !buffer.is_dense()) [[unlikely]]
      check_whole_elements();
  }

  // Unpacks part of the message, leaving out what does not fit.
  void write(std::size_t offset, std::span<const std::byte> in) {
    if (offset >= status.bytes) return;
    try {
      unpack_payload(buffer, offset, in.first(std::min(in.size(), status.bytes - offset)));
    } catch (const Error& error) {
      record(error);
    }
  }

  bool is_posted = false;
  // Set for a message that comes over a network in pieces.
  std::size_t missing;
  // Set while it is among those that are `expected` from this peer.
  Peer* sender;

 private:
  void truncate();
  void check_whole_elements();
};

// A message that arrived before its receive. Its data, or its Offer, follows it in memory.
struct Message : Queued<Message> {
  // As SendRequest::number.
  std::uint64_t number;
  ProcessId from;
  std::uint32_t payload_bytes : 31;
  std::uint32_t is_offer : 1;

  std::span<std::byte> payload() { return {reinterpret_cast<std::byte*>(this + 1), payload_bytes}; }
  std::size_t footprint() const { return sizeof(Message) + payload_bytes; }
  Status status() {
    return {selector.source, selector.tag, is_offer ? decode<Offer>(payload()).bytes : payload_bytes};
  }
};

// The two queues of one context.
struct Matcher {
  MatchQueue<ReceiveRequest> posted;
  MatchQueue<Message> unexpected;
  bool has_port = false;
  // What arrives here is for a port that has been sealed.
  bool is_sink = false;
};

}  // namespace skua::p2p
