#pragma once

#include <map>
#include <vector>

#include "transport/shm/endpoint.hpp"
#include "transport/shm/inbound.hpp"

namespace skua::transport::shm {

// One lane's channels. It polls those of the latest senders. The others ring the doorbell, so a poll costs
// the same for any number of ranks.
class ShmTransport {
 public:
  explicit ShmTransport(int lane);

  std::unique_ptr<Endpoint> connect(ProcessId id);
  // Releases what came from a process that has ended. False while some of its packets are undelivered.
  bool forget(ProcessId id);

  // Calls `visit` with each channel that has a packet. True if there was any.
  template <class Visit>
  bool poll(Visit visit) {
    if (doorbell_.has_rung() || by_slot_.size() > watch_limit) [[unlikely]]
      update_watch();
    bool moved = false;
    for (Inbound* channel : watched_) {
      if (!channel->has_packet()) continue;
      visit(*channel);
      moved = true;
    }
    return moved;
  }

  // A watched channel that has a packet, or null.
  Inbound* find_packet() const {
    for (Inbound* channel : watched_) {
      if (channel->has_packet()) return channel;
    }
    return nullptr;
  }
  // Whether find_packet() may be missing one.
  bool needs_poll() const { return doorbell_.has_rung(); }

 private:
  static constexpr std::size_t watch_limit = 16;

  void update_watch();
  void answer(int slot);
  Inbound& channel_in(std::size_t slot);
  std::shared_ptr<Shuttles> shuttles_with(ProcessId id);
  void watch(Inbound& channel);
  void patrol();

  int lane_;
  Doorbell& doorbell_;
  std::vector<Inbound*> watched_;
  std::vector<std::unique_ptr<Inbound>> by_slot_;
  std::map<ProcessId, std::weak_ptr<Shuttles>> shuttles_;
  std::size_t evictions_ = 0;
  std::size_t patrols_ = 0;
};

}  // namespace skua::transport::shm
