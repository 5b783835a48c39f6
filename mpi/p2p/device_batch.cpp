#include "mpi/p2p/device_batch.hpp"

#include "mpi/base/parameters.hpp"
#include "mpi/datatype/device_buffers.hpp"
#include "mpi/p2p/engine.hpp"

namespace skua::p2p {
namespace {

// Past this, the wait is small beside the extra copy on the host.
constexpr std::size_t largest_batched = 16 * KiB;

}  // namespace

DeviceBatch::DeviceBatch() : most_messages_(*parameters().device_batch) {}

bool DeviceBatch::suits(const Buffer& buffer, std::size_t bytes) const {
  return most_messages_ > 1 && buffer.device != nullptr && buffer.is_dense() && bytes != 0 &&
         bytes <= largest_batched;
}

// A peer that is stalled for want of room, or has paused us, gets no batches, which would pile up in host
// memory.
bool DeviceBatch::admits(const SendRequest& send) const {
  const Peer& peer = send.peer;
  return suits(send.buffer, send.buffer.bytes()) && send.buffer.bytes() <= peer.eager_limit && !peer.held &&
         peer.device.recent_sends >= (peer.is_stalled ? 2 : 1);
}

bool DeviceBatch::note(const SendRequest& send) {
  Peer& peer = send.peer;
  if (peer.device.recent_sends == 0) {
    if (peer.is_stalled) return false;
    peers_.push_back(&peer);
  }
  ++peer.device.recent_sends;
  return ++sends_ >= most_messages_;
}

void DeviceBatch::fetch() {
  std::vector<SendRequest*> sends;
  std::vector<Buffer> buffers;
  std::size_t bytes = 0;
  for (Peer* peer : peers_) {
    if (std::exchange(peer->device.recent_sends, 0) < 2) continue;
    for (SendRequest* send = peer->backlog.first(); send != nullptr; send = send->next) {
      if (!suits(send->buffer, send->buffer.bytes())) continue;
      sends.push_back(send);
      bytes += buffers.emplace_back(send->buffer).bytes();
    }
  }
  peers_.clear();
  sends_ = 0;
  if (sends.size() < 2) return;

  const std::shared_ptr<std::byte[]> data(new std::byte[bytes]);
  try {
    pack_all_from_device(buffers, data.get());
  } catch (const Error&) {
    // Each send tries for itself, which finds the one at fault.
    return;
  }
  std::byte* next = data.get();
  for (SendRequest* send : sends) {
    send->fetched = {data, next};
    next += send->buffer.bytes();
  }
}

bool DeviceBatch::take(ReceiveRequest& receive, std::span<const std::byte> message) {
  if (!suits(receive.buffer, receive.status.bytes)) return false;
  if (receives_.size() == most_messages_) deliver();
  receives_.push_back(&receive);
  received_.insert(received_.end(), message.data(), message.data() + receive.status.bytes);
  return true;
}

void DeviceBatch::deliver() {
  std::vector<Buffer> buffers;
  buffers.reserve(receives_.size());
  for (const ReceiveRequest* receive : receives_) {
    buffers.push_back(
        Buffer::of_bytes(receive->buffer.data(), receive->status.bytes, receive->buffer.device));
  }
  try {
    unpack_all_to_device(buffers, received_.data());
  } catch (const Error&) {
    const std::byte* next = received_.data();
    for (ReceiveRequest* receive : receives_) {
      receive->write(0, {next, receive->status.bytes});
      next += receive->status.bytes;
    }
  }
  for (ReceiveRequest* receive : receives_) receive->complete();
  receives_.clear();
  received_.clear();
}

}  // namespace skua::p2p
