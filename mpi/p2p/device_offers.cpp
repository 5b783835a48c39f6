#include "mpi/p2p/device_offers.hpp"

#include "mpi/base/parameters.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/datatype/device_buffers.hpp"
#include "mpi/p2p/device_mappings.hpp"
#include "mpi/p2p/device_staging.hpp"
#include "mpi/p2p/engine.hpp"

namespace skua::p2p {
namespace {

struct DeviceOffer {
  // Its memory is the slot of a staged message.
  Offer offer;
  accelerator::GpuId gpu;
  std::optional<accelerator::Export> exported;
};

bool try_to_stage(SendRequest& send, DeviceOffer& made) {
  send.staged = staging::take(made.offer.bytes, *send.buffer.device);
  if (send.staged.empty()) return false;
  send.read(0, send.staged);
  made.offer.memory = send.peer.endpoint->expose(send.staged.data(), send.staged.size(), false);
  return true;
}

bool try_to_export(SendRequest& send, DeviceOffer& made) {
  const Buffer& buffer = send.buffer;
  if (buffer.is_dense()) made.exported = buffer.device->export_range(buffer.data(), buffer.bytes());
  return made.exported.has_value();
}

bool prefers_staging(const SendRequest& send) {
  const DeviceRoute route = send.peer.device.route;
  return route == DeviceRoute::by_size ? send.buffer.bytes() <= *parameters().device_host_limit
                                       : route == DeviceRoute::staged;
}

DeviceRoute best_route(const Peer& peer, const DeviceOffer& offered, const accelerator::Device* device) {
  if (device == nullptr) return DeviceRoute::staged;
  const bool take_turns = device->gpu() == offered.gpu && device->is_time_sliced();
  return accelerator::choose_route(!peer.device.import_failed, take_turns);
}

// A failure is recorded, because the sender must still get its reply.
void copy_into(ReceiveRequest& receive, const Buffer& from) {
  try {
    copy(from, receive.buffer, receive.status.bytes);
  } catch (const Error& error) {
    receive.record(error);
  }
}

bool take_exported(Peer& peer, const accelerator::Export& exported, ReceiveRequest& receive) {
  accelerator::Device* device = receive.buffer.device;
  if (device == nullptr) return false;
  const accelerator::Mapping mapping(*device, exported);
  watch_device_mappings(receive.lane());
  peer.device.import_failed = mapping.address() == nullptr;
  if (peer.device.import_failed) return false;
  copy_into(receive, Buffer::of_bytes(mapping.address(), receive.status.bytes, device));
  add_to(Statistic::device_mapped_bytes, static_cast<std::int64_t>(receive.status.bytes));
  return true;
}

// Fetches the sender's host memory in larger steps than its fragments would be.
bool take_from_host(Peer& peer, transport::RemoteMemory memory, ReceiveRequest& receive) {
  const std::size_t bytes = receive.status.bytes;
  if (memory.address == 0) return false;
  const std::span slot = staging::take(std::min(bytes, device_staging_bytes), *receive.buffer.device);
  if (slot.empty()) return false;

  std::size_t done = 0;
  while (done < bytes) {
    const std::span piece = slot.first(std::min(slot.size(), bytes - done));
    if (!peer.endpoint->copy(transport::Direction::read, memory, piece)) break;
    receive.write(done, piece);
    done += piece.size();
    memory.address += piece.size();
  }
  staging::give_back(slot);
  return done == bytes;
}

}  // namespace

bool put_device_offer(SendRequest& send) {
  Peer& peer = send.peer;
  std::byte* payload = peer.endpoint->reserve(sizeof(DeviceOffer));
  if (payload == nullptr) return false;

  DeviceOffer made{{.send = &send, .bytes = send.buffer.bytes(), .is_from_device = true},
                   send.buffer.device->gpu()};
  if (peer.id != runtime::self()) {
    if (prefers_staging(send)) {
      if (!try_to_stage(send, made)) try_to_export(send, made);
    } else {
      if (!try_to_export(send, made)) try_to_stage(send, made);
    }
  }
  std::memcpy(payload, &made, sizeof made);
  peer.endpoint->commit(packet_kind(Kind::offer), send.header, sizeof made);
  return true;
}

void end_device_offer(SendRequest& send, Kind reply, const Control& control) {
  if (!send.staged.empty()) staging::give_back(std::exchange(send.staged, {}));
  if (reply == Kind::received && send.buffer.bytes() > inline_offer_limit)
    send.peer.device.route = static_cast<DeviceRoute>(control.value);
  if (reply == Kind::clear_to_send) send.peer.device.route = DeviceRoute::staged;
}

std::optional<DeviceRoute> take_device_offer(Peer& peer, std::span<const std::byte> payload,
                                             ReceiveRequest& receive) {
  if (const auto offer = decode<Offer>(payload); !offer.is_from_device) {
    if (!take_from_host(peer, offer.memory, receive)) return {};
    return DeviceRoute::staged;
  }

  const auto offered = decode<DeviceOffer>(payload);
  if (peer.id == runtime::self()) {
    copy_into(receive, offered.offer.send->buffer);
  } else if (offered.offer.memory.address != 0) {
    receive.write(0,
                  {staging::map(peer.id, offered.offer.memory, receive.buffer.device), offered.offer.bytes});
  } else if (!offered.exported || !take_exported(peer, *offered.exported, receive)) {
    return {};
  }
  return best_route(peer, offered, receive.buffer.device);
}

}  // namespace skua::p2p
