#include <map>
#include <vector>

#include "mpi/base/error.hpp"
#include "transport/shm/endpoint.hpp"
#include "transport/shm/inbound.hpp"

namespace skua::transport {
namespace shm {
namespace {

// Polls the channels of the latest senders. The others ring the doorbell, so a poll costs the same for any
// number of ranks.
class ShmTransport final : public Transport {
 public:
  explicit ShmTransport(int lane)
      : lane_(lane), doorbell_(this_process().neighbour().mailbox().doorbell(lane)) {}

  std::unique_ptr<Endpoint> connect(ProcessId id) override {
    return std::make_unique<ShmEndpoint>(process(id), lane_, shuttles_with(id));
  }

  bool poll(Receiver& receiver) override {
    if (doorbell_.has_rung()) [[unlikely]]
      doorbell_.answer([&](int slot) { answer(slot); });
    if (by_slot_.size() > watch_limit) [[unlikely]]
      patrol();
    bool moved = false;
    for (Inbound* channel : watched_) moved |= channel->drain(receiver);
    return moved;
  }

  bool forget(ProcessId id) override {
    for (std::unique_ptr<Inbound>& channel : by_slot_) {
      if (!channel || channel->sender() != id) continue;
      if (channel->has_packet()) return false;
      std::erase(watched_, channel.get());
      doorbell_.vacate(channel->slot());
      channel.reset();
    }
    return true;
  }

 private:
  static constexpr std::size_t watch_limit = 16;

  [[gnu::noinline]] void answer(int slot) try { watch(channel_in(slot)); } catch (const Error&) {
    // A sender waits until its channel is mapped. This one was killed, which is not for us to report.
    if (doorbell_.channel(slot).is_offered()) throw;
    doorbell_.vacate(slot);
  }

  Inbound& channel_in(std::size_t slot) {
    if (slot >= by_slot_.size()) by_slot_.resize(slot + 1);
    std::unique_ptr<Inbound>& channel = by_slot_[slot];
    if (!channel) {
      channel = std::make_unique<Inbound>(doorbell_.channel(slot), slot);
      channel->share(shuttles_with(channel->sender()));
    }
    return *channel;
  }

  std::shared_ptr<Shuttles> shuttles_with(ProcessId id) {
    std::shared_ptr<Shuttles> shuttles = shuttles_[id].lock();
    if (!shuttles) shuttles_[id] = shuttles = std::make_shared<Shuttles>();
    return shuttles;
  }

  [[gnu::noinline]] void watch(Inbound& channel) {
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
  void patrol() {
    Inbound* channel = by_slot_[patrols_++ % by_slot_.size()].get();
    if (channel != nullptr && channel->has_packet()) watch(*channel);
  }

  int lane_;
  Doorbell& doorbell_;
  std::vector<Inbound*> watched_;
  std::vector<std::unique_ptr<Inbound>> by_slot_;
  std::map<ProcessId, std::weak_ptr<Shuttles>> shuttles_;
  std::size_t evictions_ = 0;
  std::size_t patrols_ = 0;
};

}  // namespace
}  // namespace shm

std::unique_ptr<Transport> open(int lane) { return std::make_unique<shm::ShmTransport>(lane); }

}  // namespace skua::transport
