#include "transport/shm/shm_transport.hpp"

#include "mpi/base/error.hpp"

namespace skua::transport::shm {

ShmTransport::ShmTransport(int lane)
    : lane_(lane), doorbell_(this_process().neighbour().mailbox().doorbell(lane)) {}

std::unique_ptr<Endpoint> ShmTransport::connect(ProcessId id) {
  return std::make_unique<ShmEndpoint>(process(id), lane_, shuttles_with(id));
}

bool ShmTransport::forget(ProcessId id) {
  for (std::unique_ptr<Inbound>& channel : by_slot_) {
    if (!channel || channel->sender() != id) continue;
    if (channel->has_packet()) return false;
    std::erase(watched_, channel.get());
    doorbell_.vacate(channel->slot());
    channel.reset();
  }
  return true;
}

void ShmTransport::update_watch() {
  if (doorbell_.has_rung()) doorbell_.answer([&](int slot) { answer(slot); });
  if (by_slot_.size() > watch_limit) patrol();
}

void ShmTransport::answer(int slot) try { watch(channel_in(slot)); } catch (const Error&) {
  // A sender waits until its channel is mapped. This one was killed, which is not for us to report.
  if (doorbell_.channel(slot).is_offered()) throw;
  doorbell_.vacate(slot);
}

Inbound& ShmTransport::channel_in(std::size_t slot) {
  if (slot >= by_slot_.size()) by_slot_.resize(slot + 1);
  std::unique_ptr<Inbound>& channel = by_slot_[slot];
  if (!channel) {
    channel = std::make_unique<Inbound>(doorbell_.channel(slot), slot);
    channel->share(shuttles_with(channel->sender()));
  }
  return *channel;
}

std::shared_ptr<Shuttles> ShmTransport::shuttles_with(ProcessId id) {
  std::shared_ptr<Shuttles> shuttles = shuttles_[id].lock();
  if (!shuttles) shuttles_[id] = shuttles = std::make_shared<Shuttles>();
  return shuttles;
}

void ShmTransport::watch(Inbound& channel) {
  if (channel.is_watched()) return;
  if (watched_.size() < watch_limit) {
    watched_.push_back(&channel);
  } else if (Inbound*& place = watched_[evictions_++ % watch_limit]; place->has_packet()) {
    return doorbell_.ring(channel.slot());  // it gets its turn once this one is drained
  } else {
    std::exchange(place, &channel)->set_watched(false);
  }
  channel.set_watched(true);
}

// Senders read `watched` without a fence, so a packet may slip in unannounced as a channel is evicted.
void ShmTransport::patrol() {
  Inbound* channel = by_slot_[patrols_++ % by_slot_.size()].get();
  if (channel != nullptr && channel->has_packet()) watch(*channel);
}

}  // namespace skua::transport::shm
