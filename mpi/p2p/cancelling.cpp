// MPI_Cancel of a send. One that has left is cancelled if its receiver still has it as an unexpected message.

#include <algorithm>

#include "mpi/p2p/port.hpp"
#include "transport/processes.hpp"

namespace skua::p2p {

// The sender

void SendRequest::cancel() {
  if (!is_active()) return Request::cancel();
  const Guard guard(lane().mutex);
  if (!is_complete()) return withdraw_or_recall();
  if (number == 0 || error() != nullptr) return;
  reopen();
  // The short cut leaves the stage as it was, and another MPI_Cancel must find nothing to withdraw.
  stage = Stage::send_fragments;
  port().engine().recall(peer, std::exchange(number, 0), *this);
}

void SendRequest::withdraw_or_recall() {
  if (number != 0) {
    is_to_be_recalled = true;
  } else {
    withdraw();
  }
}

void SendRequest::withdraw() { port().engine().withdraw(*this); }

SentRequest::SentRequest(Lane& lane) : Request(lane) { Engine::of(lane).sent_requests.push_back(*this); }

SentRequest::~SentRequest() { Engine::of(lane()).sent_requests.erase(*this); }

void SentRequest::cancel() {
  const Guard guard(lane().mutex);
  if (!is_from_stock() || number_ == 0) return;
  reopen();
  Engine& engine = Engine::of(lane());
  engine.recall(engine.peer(receiver_), std::exchange(number_, 0), *this);
}

void Engine::withdraw(SendRequest& send) {
  using Stage = SendRequest::Stage;
  Peer& peer = send.peer;
  if (send.stage == Stage::await_reply) return send_control(peer, Kind::cancel, {&send});
  if (send.stage > Stage::await_reply) return;
  if (send.stage == Stage::await_release) {
    unhold(send);
    stall(peer);
  } else {
    peer.backlog.erase(send);
  }
  if (peer.labelled == &send) peer.labelled = nullptr;
  send.status.cancelled = true;
  send.complete();
}

void Engine::recall(Peer& peer, std::uint64_t number, Request& request) {
  if (peer.has_ended || transport::process(peer.id).has_finalized()) return request.complete();
  peer.recalls.push_back({&request, number});
  peer.controls.push_back({Kind::recall, {.value = number}});
  stall(peer);
}

void Engine::end_recall(Peer& peer, std::uint64_t number, bool has_succeeded) {
  const auto recall = std::ranges::find(peer.recalls, number, &Recall::number);
  if (recall == peer.recalls.end()) return;
  Request& request = *recall->request;
  peer.recalls.erase(recall);
  request.status.cancelled = has_succeeded;
  request.complete();
}

// For a peer that will not reply, unless it begins another session. Its messages must then be there still.
void Engine::give_up_recalls(Peer& peer) {
  std::erase_if(peer.controls, [](const WaitingControl& waiting) { return waiting.kind == Kind::recall; });
  while (!peer.recalls.empty()) end_recall(peer, peer.recalls.front().number, false);
}

// The receiver

// Discards the unmatched message from this peer that `is_it`. False if there is none.
template <class IsIt>
bool Engine::drop_message(Peer& peer, IsIt is_it) {
  const auto matches = [&](Message& message) { return message.from == peer.id && is_it(message); };
  for (auto& [context, matcher] : matchers_) {
    if (Message* message = matcher.unexpected.find_from_ends(matches)) {
      matcher.unexpected.erase(*message);
      discard(*message);
      return true;
    }
  }
  for (const auto& [context, message] : early_.all()) {
    if (!matches(*message)) continue;
    early_.remove(context, *message);
    discard(*message);
    return true;
  }
  return false;
}

// If the offer has been matched, its reply is on the way and the send is not cancelled.
void Engine::on_cancel(Peer& peer, const Control& control) {
  const auto is_it = [&](Message& message) {
    return message.is_offer && decode<Offer>(message.payload()).send == control.send;
  };
  if (drop_message(peer, is_it)) send_control(peer, Kind::cancelled, control);
}

void Engine::on_recall(Peer& peer, const Control& control) {
  const bool is_dropped = !is_away_ && drop_message(peer, [&](const Message& message) {
    return message.number == control.value;
  });
  send_control(peer, is_dropped ? Kind::recalled : Kind::too_late, control);
}

}  // namespace skua::p2p
