// How a receiver bounds the memory that its unexpected messages take.
//
// Past its limit it tells each sender of another such message to `pause`. The sender then holds all its
// sends, in order. For a receive or probe that finds nothing, the receiver sends a `want`, and the sender
// lets the first send that meets it go, now or once it has one. It says `answered`, and the receiver asks
// again if it needs more.
//
// An answer that has passed other sends of its context is *early*. A receive for any tag must get those
// first, so the message waits among the EarlyMessages until one for its own tag takes it, or until it is
// `in_turn`.

#include <algorithm>

#include "mpi/base/events.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

// An early message travels in this context, where nothing matches it. `answered_early` gives its own.
constexpr ContextId early_context = 0;

}  // namespace

// The sender

// Announces a held send that may go, and puts it in the backlog. False if there is none, or no room.
bool Engine::release_held(Peer& peer) {
  if (!peer.has_paused_us && peer.held->empty()) {
    peer.held.reset();
    return false;
  }
  const std::optional<HeldSends::Answer> answer = peer.held->find_answer();
  if (peer.has_paused_us && !answer) return false;
  SendRequest& send = answer ? *answer->send : peer.held->first();

  const bool is_early = send.previous != nullptr;
  const ContextId context = send.header.context;
  if (is_early) send.header.context = early_context;
  const bool has_left = announce(send);
  send.header.context = context;
  if (!has_left) return false;

  unhold(send);
  peer.backlog.push_back(send);
  if (answer) {
    peer.held->remove(answer->want);
    peer.controls.push_back({is_early ? Kind::answered_early : Kind::answered,
                             {.value = send.sequence},
                             {context, send.header.source, answer->want.tag}});
  }
  return true;
}

void Engine::unhold(SendRequest& send) {
  if (const std::optional<std::uint64_t> front = send.peer.held->remove(send))
    send.peer.controls.push_back({Kind::in_turn, {.value = *front}, send.header});
}

bool Engine::holds_back() const {
  return std::ranges::any_of(peers_, [](const std::unique_ptr<Peer>& peer) {
    return peer && peer->held && std::ranges::any_of(peer->held->all(), &SendRequest::could_be_eager);
  });
}

void Engine::on_flow_control(Peer& peer, Kind kind, const transport::Header& header, std::uint64_t place) {
  switch (kind) {
    case Kind::answered: return on_answer(peer, header, std::nullopt);
    case Kind::answered_early: return on_answer(peer, header, place);
    case Kind::in_turn: return on_turn(header, place);
    case Kind::pause:
      peer.has_paused_us = true;
      peer.allowance = -1;
      if (!peer.held) peer.held = std::make_unique<HeldSends>();
      return;
    case Kind::resume:
      peer.has_paused_us = false;
      peer.held->forget_wants();
      break;
    default: peer.held->add(Want{header.context, header.tag});
  }
  send_or_stall(peer);
}

// The receiver

[[gnu::noinline]] void Engine::pause(Peer& peer) {
  peer.asked = std::make_unique<std::set<Want>>();
  paused_.push_back(&peer);
  is_rationing_ = true;
  send_control(peer, Kind::pause);
  add_to(Statistic::pauses);
  notify(Event::sender_paused, 0, peer.id, +unexpected_bytes_);

  // Asking may send, and so end requests and change the queues.
  std::set<Want> wants;
  for (const auto& [context, matcher] : matchers_) {
    for (ReceiveRequest* receive = matcher.posted.first(); receive != nullptr; receive = receive->next) {
      if (receive->port().reaches(peer, receive->selector.source))
        wants.insert({context, receive->selector.tag});
    }
  }
  for (const Want& want : wants) ask(peer, want);
}

void Engine::resume_senders() {
  for (Peer* peer : std::exchange(paused_, {})) {
    peer->asked.reset();
    send_control(*peer, Kind::resume);
    notify(Event::sender_resumed, 0, peer->id, +unexpected_bytes_);
  }
}

bool Engine::lift_limit() {
  unexpected_limit_ = SIZE_MAX;
  const bool has_paused = !paused_.empty();
  resume_senders();
  return has_paused;
}

void Engine::ask(Peer& peer, const Want& want) {
  if (peer.asked && peer.asked->insert(want).second)
    send_control(peer, Kind::want, {}, {want.context, 0, want.tag});
}

void Engine::ask(Port& port, const Selector& selector) {
  const Want want{port.context(), selector.tag};
  if (selector.source != any_source) return ask(port.peer(selector.source), want);
  for (Peer* peer : paused_) {
    if (port.reaches(*peer, any_source)) ask(*peer, want);
  }
}

// Gives the oldest early message with this source and tag to its receive. False if it has none that may take
// it.
bool Engine::match_early(ContextId context, const Selector& selector) {
  Message* message = early_.find(context, selector);
  MatchQueue<ReceiveRequest>& posted = matcher(context).posted;
  ReceiveRequest* receive = message != nullptr ? posted.find_receive(selector) : nullptr;
  if (receive == nullptr) return false;
  if (receive->selector.tag == any_tag) {
    is_early_blocked_ = true;
    return false;
  }
  early_.remove(context, *message);
  posted.erase(*receive);
  hand_over(*message, *receive);
  return true;
}

// True if any has found its receive.
bool Engine::retry_early() {
  is_early_blocked_ = false;
  std::vector<std::pair<ContextId, Selector>> envelopes;
  for (const auto& [context, message] : early_.all()) envelopes.emplace_back(context, message->selector);
  bool moved = false;
  for (const auto& [context, selector] : envelopes) moved |= match_early(context, selector);
  return moved;
}

// For a receive that has just been posted.
[[gnu::noinline]] void Engine::seek(ReceiveRequest& receive) {
  is_rationing_ = !paused_.empty() || !early_.empty();
  const ContextId context = receive.port().context();
  for (int source = 0; receive.is_posted;) {
    const Message* message = early_.find(context, receive.selector, source);
    if (message == nullptr) return ask(receive.port(), receive.selector);
    const Selector envelope = message->selector;
    if (!match_early(context, envelope)) source = envelope.source + 1;
  }
}

Message* Engine::probe_rationed(Port& port, const Selector& selector) {
  is_rationing_ = !paused_.empty() || !early_.empty();
  for (int source = 0; Message* message = early_.find(port.context(), selector, source);) {
    if (port.matcher().posted.find_receive(message->selector) == nullptr) return message;
    source = message->selector.source + 1;
  }
  ask(port, selector);
  return nullptr;
}

void Engine::claim(Port& port, Message& message) {
  if (is_rationing_ && early_.find(port.context(), message.selector) == &message) {
    early_.remove(port.context(), message);
  } else {
    port.matcher().unexpected.erase(message);
  }
}

void Engine::on_answer(Peer& peer, const transport::Header& want, std::optional<std::uint64_t> place) {
  const Selector wanted{want.source, want.tag};
  if (place) {
    MatchQueue<Message>& arrivals = matcher(early_context).unexpected;
    Message& message = *arrivals.find_from_ends([&](const Message& other) { return other.from == peer.id; });
    arrivals.erase(message);
    early_.add(want.context, message, *place);
    is_rationing_ = true;
    notify(Event::unexpected_queued, want.context, message.selector.source, message.selector.tag);
    match_early(want.context, wanted);
  }
  if (!peer.asked) return;
  peer.asked->erase({want.context, want.tag});
  if (matcher(want.context).posted.find_receive(wanted) != nullptr) ask(peer, {want.context, want.tag});
}

void Engine::on_turn(const transport::Header& header, std::uint64_t place) {
  while (Message* message = early_.find_before(header.context, header.source, place)) {
    early_.remove(header.context, *message);
    Matcher& queues = matcher(header.context);
    if (ReceiveRequest* receive = queues.posted.find_receive(message->selector)) {
      queues.posted.erase(*receive);
      hand_over(*message, *receive);
    } else {
      queues.unexpected.push(*message);
    }
  }
}

}  // namespace skua::p2p
