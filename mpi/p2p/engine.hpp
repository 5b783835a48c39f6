#pragma once

#include <chrono>
#include <memory>
#include <unordered_map>
#include <vector>

#include "mpi/base/odds.hpp"
#include "mpi/p2p/device_batch.hpp"
#include "mpi/p2p/early_messages.hpp"
#include "mpi/p2p/peer.hpp"
#include "transport/shm/shm_transport.hpp"

namespace skua::transport::network {
class NetworkTransport;
}  // namespace skua::transport::network

namespace skua::p2p {

// Matching and the protocols of protocol.hpp, for one lane. Members need the lane's lock.
class Engine final : public Messaging, private transport::Receiver {
 public:
  // Gives each lane its engine.
  static void create_all();
  static Engine& of(Lane& lane) { return static_cast<Engine&>(lane.messaging()); }

  // Stands for every peer of a sealed port. Nothing takes the short cut to it.
  static constexpr ProcessId nobody = -1;

  Lane& lane() const { return lane_; }
  Peer& peer(ProcessId id) {
    const auto place = static_cast<std::size_t>(id);
    if (usually(place < peers_.size()) && usually(peers_[place] != nullptr)) return *peers_[place];
    return add_peer(id);
  }

  Matcher& matcher(ContextId context) {
    if (usually(context == recent_context_)) return *recent_matcher_;
    return find_matcher(context);
  }
  Matcher& open(ContextId context);
  // Needs no lock, because the last reference to a communicator may go anywhere.
  void close(ContextId context);

  bool poll() override;  // receiving.cpp

  // faults.cpp

  void drain() override;
  bool sweep(bool has_news) override;
  // Nothing that has arrived, or will, matches a receive of this context's port. Returns the port's new one.
  ContextId cut_off(ContextId context);
  void tell_of_revocation(ProcessId id, ContextId context);

  // network.cpp

  // Has the engines use the network that has been opened. Takes the locks itself.
  static void attach_network();
  // Null if the lane has none.
  transport::network::NetworkTransport* network() const { return network_; }

  // parting.cpp

  // Waits until what has been sent no longer needs this process. Takes the locks itself.
  static void flush_all();
  // After that, tells those that the network reaches that this process is done. As NetworkTransport::part.
  static void part_all(bool is_job_over);
  // For a session that may follow that. Takes the locks itself.
  static void rejoin_all();
  // Releases all that is kept for guests that have ended. Takes the locks itself.
  static void forget_departed();
  bool is_sending(ContextId context) const;

  // flow_control.cpp

  // For a probe that has found no unexpected message: an early one, or else null.
  Message* probe_further(Port& port, const Selector& selector) {
    return is_rationing_ ? probe_rationed(port, selector) : nullptr;
  }
  // Takes a message that a probe has found out of matching.
  void claim(Port& port, Message& message);
  // Whether a send waits only because of its receiver's limit on unexpected messages.
  bool holds_back() const;
  // Ends this engine's limit for good. True if that has freed any sender.
  bool lift_limit();

  // cancelling.cpp

  // For a send that is not complete, and has not gone as an eager message.
  void withdraw(SendRequest& send);
  // Completes the pending request once it is known whether the eager message with this number is cancelled.
  void recall(Peer& peer, std::uint64_t number, Request& request);

  // inspection.cpp

  // As try_send, for a message whose label is like the last.
  static bool try_send_labelled(Peer& peer, const transport::Header& header, const Buffer& buffer);
  // False if there is no room for now.
  bool try_send_memo(Peer& peer, std::span<const std::byte> memo);
  // Sets `awaits_echo` until the peer has read the memos that were sent before.
  void ask_for_echo(Peer& peer);

  // sending.cpp

  // Sends a small message on the spot, if nothing is in its way.
  static bool try_send(Peer& peer, transport::Header header, const Buffer& buffer) {
    const std::size_t bytes = buffer.bytes();
    if (rarely(bytes >= peer.short_cut_bound))
      return peer.circuit != nullptr && try_send_over_network(peer, header, spill(buffer));
    if (rarely(!buffer.is_plain())) return put_packed(peer, header, spill(buffer));
    return put_plain(peer, header, {buffer.data(), bytes});
  }
  // The same for a longer message, in pieces that its receiver can copy out while the next are copied in.
  // That pays only if the receiver is idle, so it is for blocking sends that look like answers.
  static constexpr std::size_t worth_pieces = 16 * KiB;
  static bool try_send_in_pieces(Peer& peer, transport::Header header, const Buffer& buffer);
  transport::Endpoint& connect(Peer& peer);
  void submit(SendRequest& send);
  // For a send from device memory that the caller will not wait for at once.
  void submit_to_batch(SendRequest& send);
  // The request for the message that try_send has just sent.
  Request& sent_to(const Peer& peer) {
    if (rarely(sent_stock_.first == nullptr)) add_to_sent_stock();
    return SentRequest::take_from(sent_stock_, peer.id, peer.eager_messages);
  }

  // receiving.cpp

  // For a caller that will wait: spins briefly for the next packet, and takes it if that is the whole
  // message. If this returns false, the receive needs a request.
  bool try_receive(Matcher& matcher, ContextId context, Selector selector, const Buffer& buffer,
                   Status& status) {
    // Now and then the other channels must have their turn.
    constexpr unsigned short_cuts_in_a_row = 64;
    const auto is_first = [&] {
      return matcher.posted.empty() && matcher.unexpected.empty() && only_receives();
    };
    if (!buffer.is_plain() || ++short_cuts_ % short_cuts_in_a_row == 0 || !is_first()) return false;
    const std::span room(buffer.data(), buffer.bytes());
    if (network_ != nullptr) [[unlikely]]
      return try_receive_over_network(context, selector, room, status);
    transport::shm::Inbound* channel = nullptr;
    for (Backoff backoff; (channel = node_.find_packet()) == nullptr;) {
      if (!backoff.keep_spinning() || node_.needs_poll()) return false;
      if (!threads_enabled) {
        cpu_relax();
        continue;
      }
      lane_.mutex.unlock();
      cpu_relax();
      lane_.mutex.lock();
      if (!is_first()) return false;
    }
    const transport::shm::Cell::Label label = channel->label();
    if (!take_whole(channel->sender(), channel->front(label), context, selector, room, status))
      return inspector != nullptr && take_labelled(*channel, context, selector, spill(buffer), status);
    channel->pop(label);
    return true;
  }
  void post(Matcher& matcher, ReceiveRequest& receive) {
    if (rarely(!matcher.unexpected.empty()) && take_unexpected(matcher, receive)) return;
    receive.is_posted = true;
    matcher.posted.push(receive);
    if (rarely(is_rationing_)) seek(receive);
  }
  // Gives a receive a message that has been taken from its queue.
  void hand_over(Message& message, ReceiveRequest& receive);

  // For the program's receives of predefined types.
  RequestStock receive_stock{.tolerates_stale_handles = false};
  // All of them, in use or not.
  List<SentRequest> sent_requests;

 private:
  using Clock = std::chrono::steady_clock;

  explicit Engine(Lane& lane);

  static bool peer_allows(Peer& peer, std::size_t bytes) {
    return (peer.allowance -= static_cast<std::int64_t>(bytes + sizeof(Message))) >= 0;
  }

  template <class Fill>
  static bool put_eager(Peer& peer, transport::Header header, std::size_t bytes, Fill fill,
                        Kind kind = Kind::eager) {
    transport::shm::ShmEndpoint& endpoint = peer.channel();
    std::byte* payload = peer_allows(peer, bytes) ? endpoint.reserve(bytes) : nullptr;
    if (payload == nullptr) return false;
    fill(payload);
    endpoint.commit(packet_kind(kind), header, bytes);
    peer.count_eager(bytes);
    return true;
  }
  // Apart from its callers, which have too much else in their registers.
  static bool put_plain(Peer& peer, transport::Header header, std::span<const std::byte> data);
  static bool put_longer(Peer& peer, transport::Header header, std::span<const std::byte> data);
  static bool put_packed(Peer& peer, transport::Header header, const Buffer& buffer);
  void add_to_sent_stock();

  // Whether polling has nothing to do but take in packets.
  bool only_receives() const {
    return stalled_.empty() && !is_rationing_ && !lane_.has_background() && !device_batch_.has_sends();
  }

  // For try_receive. False unless the packet is all of a message that is wanted and fits.
  [[gnu::always_inline]] bool take_whole(ProcessId from, const transport::Packet& packet, ContextId context,
                                         Selector selector, std::span<std::byte> room, Status& status) {
    if (packet.kind != packet_kind(Kind::eager) || packet.header.context != context ||
        !selector.accepts({packet.header.source, packet.header.tag}) || packet.payload.size() > room.size()) {
      return false;
    }
    Peer& sender = peer(from);
    sender.prepare_to_answer(packet.payload.size());
    status = {packet.header.source, packet.header.tag, packet.payload.size()};
    copy_bytes(room.data(), packet.payload.data(), packet.payload.size());
    ++sender.eager_arrivals;
    return true;
  }

  static void expect(Peer& peer, ReceiveRequest& receive) {
    receive.sender = &peer;
    peer.expected.push_back(receive);
  }

  Peer& add_peer(ProcessId id);
  Matcher& find_matcher(ContextId context);
  bool forget(ProcessId id);

  static bool refuses(SendRequest& send);
  bool bury(Peer& peer);
  bool sweep_receives();
  bool sweep_sends();
  void empty_sink(Matcher& sink);

  void send_control(Peer& peer, Kind kind, const Control& control = {}, const transport::Header& header = {});
  static bool has_waiting(const Peer& peer);
  void send_or_stall(Peer& peer);
  void stall(Peer& peer);
  bool send_waiting(Peer& peer);
  bool advance(SendRequest& send);
  bool announce(SendRequest& send);
  static bool put_data(SendRequest& send, Kind kind, std::size_t bytes);
  static bool put_offer(SendRequest& send);
  void on_reply(Peer& peer, Kind kind, const Control& control);

  void pause(Peer& peer);
  void resume_senders();
  Message* probe_rationed(Port& port, const Selector& selector);
  void seek(ReceiveRequest& receive);
  void ask(Port& port, const Selector& selector);
  void ask(Peer& peer, const Want& want);
  bool match_early(ContextId context, const Selector& selector);
  bool retry_early();
  void on_flow_control(Peer& peer, Kind kind, const transport::Header& header, std::uint64_t place);
  void on_answer(Peer& peer, const transport::Header& want, std::optional<std::uint64_t> place);
  void on_turn(const transport::Header& header, std::uint64_t place);
  bool release_held(Peer& peer);
  static void unhold(SendRequest& send);

  template <class IsIt>
  bool drop_message(Peer& peer, IsIt is_it);
  void on_cancel(Peer& peer, const Control& control);
  void on_recall(Peer& peer, const Control& control);
  static void end_recall(Peer& peer, std::uint64_t number, bool has_succeeded);
  static void give_up_recalls(Peer& peer);

  class Piece;
  class Lookout;
  static bool try_send_over_network(Peer& peer, transport::Header header, const Buffer& buffer);
  static bool send_in_place(SendRequest& send, Kind kind, std::size_t bytes);
  static bool put_opening(SendRequest& send);
  bool try_receive_over_network(ContextId context, Selector selector, std::span<std::byte> room,
                                Status& status);
  void expect_fragments(ProcessId from, const transport::Header& header, std::size_t bytes) override;
  std::byte* place_of_next_fragment(ProcessId from) override;
  static bool offer_over_network(SendRequest& send);
  static bool await_departure(SendRequest& send);
  static void recall_loan(SendRequest& send);
  static bool lend_pieces(SendRequest& send);
  static bool fetch_loan(Peer& peer, const Offer& offer, ReceiveRequest& receive);
  static bool on_lent_piece(Peer& peer, const LentPiece& lent);

  static bool put_label(SendRequest& send);
  bool on_inspection_packet(Peer& peer, const transport::Packet& packet);
  bool on_labelled(Peer& peer, transport::Packet packet);
  // As take_whole, for a labelled message at the front of a channel.
  bool take_labelled(transport::shm::Inbound& channel, ContextId context, Selector selector,
                     const Buffer& buffer, Status& status);
  void inspect_unexpected(const Message& message, const ReceiveRequest& receive);

  bool receive(ProcessId from, const transport::Packet& packet) override;
  bool receive(Peer& sender, const transport::Packet& packet);
  bool receive_unusual(Peer& sender, const transport::Packet& packet);
  bool take_unexpected(Matcher& matcher, ReceiveRequest& receive);
  void deliver(ReceiveRequest& receive, std::span<const std::byte> message);
  bool poll_rest(bool moved);
  bool on_protocol_packet(Peer& peer, const transport::Packet& packet);
  bool on_eager_head(Peer& peer, const transport::Packet& packet);
  bool on_offer(Peer& peer, const transport::Packet& packet);
  bool on_fragment(Peer& peer, std::span<const std::byte> payload);
  void take_offer(Peer& peer, const Selector& selector, std::span<const std::byte> payload,
                  ReceiveRequest& receive);
  Message& keep(Matcher& matcher, Peer& peer, const transport::Header& header, std::size_t payload_bytes);
  void discard(Message& message);

  Lane& lane_;
  transport::shm::ShmTransport node_;
  unsigned short_cuts_ = 0;
  transport::network::NetworkTransport* network_ = nullptr;
  unsigned busy_polls_ = 0;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> stalled_;
  std::size_t eager_limit_;
  DeviceBatch device_batch_;

  std::unordered_map<ContextId, Matcher> matchers_;
  ContextId recent_context_ = 0;
  Matcher* recent_matcher_ = &matchers_[recent_context_];
  OptionalMutex closed_mutex_;
  std::vector<ContextId> closed_;

  Tally unexpected_bytes_{Statistic::unexpected_bytes};
  std::size_t unexpected_limit_;
  std::vector<Peer*> paused_;
  EarlyMessages early_;
  // Whether there may be any of either.
  bool is_rationing_ = false;
  // Whether an early message must be looked at again, once a receive for any tag is out of its way.
  bool is_early_blocked_ = false;

  // In other MPIs short sends share one handle, so some programs wait for it twice.
  RequestStock sent_stock_{.tolerates_stale_handles = true};

  Peer nobody_{.id = nobody};
  Clock::time_point next_sweep_;

  Tally unexpected_messages_{Statistic::unexpected_messages};
  Tally rendezvous_messages_{Statistic::rendezvous_messages};
  Tally rendezvous_bytes_{Statistic::rendezvous_bytes};

  std::unordered_map<const Message*, Label> labels_;

  // Whether others may have taken this process for finalized, and given up the recalls that it has yet to
  // read.
  bool is_away_ = false;
  // By name: forgotten guests that may return. They would go on with the counts, labels and pause that they
  // had.
  std::unordered_map<std::uint64_t, std::unique_ptr<Peer>> former_peers_;
};

}  // namespace skua::p2p
