// Messages that are only offered because their receiver has reached its limit on unexpected messages.

#include <deque>

#include "mpi/base/hash.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

bool is_held_back(Message& message) {
  return message.is_offer && decode<Offer>(message.payload()).is_held_back;
}

}  // namespace

bool Engine::holds_back() const {
  for (const auto& [context, matcher] : matchers_) {
    for (Message* message = matcher.unexpected.first(); message != nullptr; message = message->next) {
      if (is_held_back(*message)) return true;
    }
  }
  return false;
}

// Each offer gives its place in the queue to a message with room for the data, which a receive of our own
// fills. Nothing can match it too early, since the lane stays locked and only messages move.
bool Engine::lift_limit() {
  unexpected_limit_ = SIZE_MAX;
  resume_senders();
  if (!holds_back()) return false;

  const auto own = make_ref<Communicator>(
      Communicator::Plan{runtime::self_group(), nullptr, mix(0, "held back"), lane_.index()});
  Port& port = Port::of(*own);
  std::deque<ReceiveRequest> receives;
  for (auto& [context, matcher] : matchers_) {
    matcher.unexpected.replace_each([&](Message& offer) -> Message& {
      if (!is_held_back(offer)) return offer;
      Peer& sender = peer(offer.from);
      Message& whole = make_message(sender, offer.selector, offer.status().bytes);
      whole.sequence = offer.sequence;
      const Buffer room = Buffer::of_bytes(whole.payload().data(), whole.payload_bytes);
      take_offer(sender, offer.selector, offer.payload(),
                 receives.emplace_back(port, room, any_source, any_tag));
      discard(offer);
      return whole;
    });
  }
  for (const ReceiveRequest& receive : receives) {
    for (Backoff backoff; !receive.is_complete(); backoff.pause()) lane_.move_messages();
  }
  for (const ReceiveRequest& receive : receives) receive.throw_if_failed();
  return true;
}

}  // namespace skua::p2p
