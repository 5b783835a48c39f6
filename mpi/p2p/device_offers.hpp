#pragma once

#include <optional>
#include <span>

#include "accelerator/routes.hpp"
#include "mpi/p2p/protocol.hpp"

// Offers with device memory at one end or both. The sender offers a message in one of three forms:
//
//   staged     copied whole to pinned shared memory, which the receiver copies from
//   exported   where it lies, for the receiver to map and copy from
//   neither    or else the receiver cannot use the form: it replies clear_to_send, as for any message
//
// The sender cannot know what the message will be received into, so each reply says which form would have
// been best, and the next offer follows that.
namespace skua::p2p {

struct Peer;

using DeviceRoute = accelerator::Route;

// What a lane has learnt about device messages to and from one process.
struct DeviceHistory {
  DeviceRoute route = DeviceRoute::by_size;
  bool import_failed = false;
  // Nonblocking sends since the last poll, as DeviceBatch counts them.
  int recent_sends = 0;
};

// Offers a send from device memory. False if the transport has no room.
bool put_device_offer(SendRequest& send);
// Any reply ends the offer.
void end_device_offer(SendRequest& send, Kind reply, const Control& control);

// Fills a receive that has accepted the offer in `payload`, and returns the route to reply with.
// Nothing if the message has to be streamed.
std::optional<DeviceRoute> take_device_offer(Peer& peer, std::span<const std::byte> payload,
                                             ReceiveRequest& receive);

}  // namespace skua::p2p
