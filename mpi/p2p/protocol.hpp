#pragma once

#include <cstring>
#include <span>

#include "mpi/base/copy_bytes.hpp"
#include "mpi/datatype/buffer.hpp"
#include "transport/transport.hpp"

// What the packets of point-to-point communication mean.
//
//   small         eager
//   middle        eager_head, fragment, fragment, ...
//   large, sync   offer; then the receiver copies the data itself and replies `received`,
//                 or replies `clear_to_send` and gets stream_head, fragment, fragment, ...
//
// Over a network, see network.cpp.
namespace skua::p2p {

enum class Kind : transport::PacketKind {
  // These are matched by their header.
  eager,           // the whole message
  eager_head,      // the message's size
  offer,           // an Offer, followed by the data if that is small
  labelled_eager,  // as eager, with the last label

  stream_head,  // a Control
  fragment,     // the next bytes of the message that the last head began

  lent_piece,  // the next bytes of a message that is clear to send, as a loan

  // These hold a Control, and may overtake the others.
  received,
  clear_to_send,
  cancel,
  cancelled,
  recall,    // the eager message with this number
  recalled,  // that message was still unmatched, and is gone
  too_late,
  revoked,  // the communicator with this context

  // See flow_control.cpp. The last four have a header too.
  pause,
  resume,
  want,
  answered,
  answered_early,  // with the message that has this place
  in_turn,         // are all messages before this place

  // See inspector.hpp.
  label,  // for the next message, or empty if that has the last one
  memo,
  ask_for_echo,
  echo,
};

constexpr transport::PacketKind packet_kind(Kind kind) { return static_cast<transport::PacketKind>(kind); }

// The most data that follows an Offer.
inline constexpr std::size_t inline_offer_limit = 1 * KiB;

class SendRequest;
class ReceiveRequest;

// A pointer in a packet is followed only by the process that it came from.
struct Offer {
  SendRequest* send;
  std::size_t bytes;
  // The address is 0 unless the data is one run in host memory. Over a network, it names a loan.
  transport::RemoteMemory memory;
  // If so, the rest is as device_offers.hpp says.
  bool is_from_device;
};

struct LentPiece {
  ReceiveRequest* receive;
  std::uint64_t offset;
  std::uint32_t bytes;
  std::uint32_t loan;
};

struct Control {
  SendRequest* send = nullptr;
  ReceiveRequest* receive = nullptr;
  // The bytes to stream, a context, a message's number or place, or a DeviceRoute.
  std::uint64_t value = 0;
};

template <class T>
T decode(std::span<const std::byte> payload) {
  T value;
  std::memcpy(&value, payload.data(), sizeof value);
  return value;
}

void pack_to_shared(const Buffer& from, std::size_t offset, std::span<std::byte> out);

// pack() and unpack() for memory that another process shares, with the usual case inline.
inline void pack_payload(const Buffer& from, std::size_t offset, std::span<std::byte> out) {
  if (from.is_plain()) [[likely]]
    return copy_to_shared(out.data(), Buffer::displace(from.data(), offset), out.size());
  pack_to_shared(from, offset, out);
}
inline void unpack_payload(const Buffer& to, std::size_t offset, std::span<const std::byte> in) {
  if (to.is_plain()) [[likely]]
    return copy_bytes(Buffer::displace(to.data(), offset), in.data(), in.size());
  unpack(to, offset, in);
}

}  // namespace skua::p2p
