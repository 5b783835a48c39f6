// A message that is too long for a frame goes unasked all the same. Its first frame says how long it is.
// Where the library has tails, the rest follows as one, and the receiver has learnt by then where to put it.
//
// A tail counts as the next frame. It has no head on the wire, so the receiver makes one up.

#include <utility>

#include "mpi/base/hash.hpp"
#include "transport/network/network_transport.hpp"

namespace skua::transport::network {

using Errand = Parcel::Errand;

std::uint64_t Circuit::tag_of(const Head& tail) { return mix(mix(0, tail.sender), tail.number); }

// Ahead of a tail goes a whole burst. That keeps the receiver's library from reading into the tail too soon.
std::size_t Circuit::send_opening(PacketKind kind, const Header& header, std::span<std::byte> message) {
  const std::span first = message.first(abilities_.has_tails ? socket_burst : abilities_.frame_limit);
  const std::span rest = message.subspan(first.size());
  if (!may_send(abilities_.has_tails ? message.size() : first.size())) return 0;
  send_apart(Purpose::packet, kind, header, first, rest.size());
  if (!abilities_.has_tails) return first.size();
  send_apart(Purpose::tail, kind, header, rest);
  return message.size();
}

// The tail is asked for only by the next poll, in case the program posts its receive until then.
void Circuit::on_opening(const Head& head, std::size_t first_bytes, Receiver& receiver) {
  receiver.expect_fragments(*id_, head.header, first_bytes + head.bytes_to_come);
  if (abilities_.has_tails) transport_.openings_.push_back(head);
}

void Circuit::ask_for_tail(const Head& opening, Receiver& receiver) {
  if (ended_at_ || !id_) return;
  std::byte* place = receiver.place_of_next_fragment(*id_);
  if (place == nullptr) {
    tail_room_ = std::exchange(transport_.spare_tail_room_, {});
    if (tail_room_.data() == nullptr) tail_room_ = Scratch(abilities_.eager_limit);
    place = tail_room_.data();
  }
  tail_ = &take_parcel(Errand::receive_tail, 0);
  tail_->apart = {place, opening.bytes_to_come};
  tail_->head = {opening.sender, opening.header, after(opening.number), opening.credit, 0,
                 opening.kind,   Purpose::tail};
  dispatch(*tail_);
}

}  // namespace skua::transport::network
