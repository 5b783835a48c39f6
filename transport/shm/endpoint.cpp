#include "transport/shm/endpoint.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "mpi/base/memcheck.hpp"
#include "transport/shm/copy_method.hpp"
#include "transport/shm/huge_pages.hpp"

namespace skua::transport::shm {
namespace {

// Rings shrink as ranks grow, so that a rank that talks to all the others stays within a few megabytes.
std::size_t bulk_ring_bytes() {
  // With more ranks than cores, the time to make a large ring is taken from another rank.
  const std::size_t most = node_load().is_oversubscribed() ? 64 * KiB : 256 * KiB;
  return std::clamp(std::bit_floor(4 * MiB / node_load().processes), 32 * KiB, most);
}

Heap::Block allocate_channel(const Process& receiver) {
  const std::size_t bulk_bytes = bulk_ring_bytes();
  const bool has_shuttles =
      this_process().name() < receiver.name() && !node_load().is_oversubscribed() && !memcheck::is_running;
  // As much as a ring for each end.
  const std::size_t shuttle_bytes = has_shuttles ? 2 * bulk_bytes : 0;
  const Heap::Block block = heap().allocate(sizeof(Channel) + bulk_bytes + shuttle_bytes);
  auto& channel = *reinterpret_cast<Channel*>(block.data);
  channel.sender = this_process().card();
  channel.bulk_bytes = bulk_bytes;
  channel.shuttle_bytes = shuttle_bytes;
  return block;
}

}  // namespace

ShmEndpoint::ShmEndpoint(Process& receiver, int lane, std::shared_ptr<Shuttles> shuttles)
    : ShmEndpoint(receiver.neighbour(), receiver.neighbour().mailbox(), lane, allocate_channel(receiver),
                  std::move(shuttles)) {}

ShmEndpoint::ShmEndpoint(Neighbour& receiver, Mailbox& mailbox, int lane, const Heap::Block& block,
                         std::shared_ptr<Shuttles> shuttles)
    : channel_(*reinterpret_cast<Channel*>(block.data)),
      cells_(channel_),
      bulk_(channel_),
      // Memcheck would take the padding of what was sent in a shuttle for part of what comes back in it.
      shuttles_(memcheck::is_running ? std::make_shared<Shuttles>() : std::move(shuttles)),
      mailbox_(mailbox),
      own_doorbell_(this_process().neighbour().mailbox().doorbell(lane)),
      doorbell_(mailbox.doorbell(lane)),
      slot_(doorbell_.announce(block.address)),
      receiver_(receiver) {
  if (channel_.shuttle_bytes != 0) shuttles_->place(channel_.shuttles(), channel_.shuttle_bytes, true);
}

std::size_t ShmEndpoint::eager_limit() const {
  return ring_beats_cross_memory() || node_load().is_oversubscribed() ? SIZE_MAX : 16 * KiB;
}

void ShmEndpoint::adapt(std::uint64_t arrivals) {
  const std::uint32_t sent = cells_sent_ - cells_sent_before_;
  if (sent < Channel::cell_count || (!has_room(0) && !has_room_by_now(0))) return;
  const bool is_stream = sent / 8 > arrivals - std::exchange(arrivals_before_, arrivals);
  cells_sent_before_ = cells_sent_;
  if (is_stream == cells_.is_scattered()) return;
  // The other ring is idle, and may have been for so long that its stamps would come round again.
  CellOrder other = cells_;
  other.change();
  for (std::uint32_t packet = 0; packet < Channel::cell_count; ++packet)
    other.cell(packet).stamp.store(cells_sent_, std::memory_order_relaxed);
  send_in_cell(Channel::reordering, {}, {});
  cells_ = other;
}

void ShmEndpoint::alert_receiver() {
  if (!channel_.watched.load(std::memory_order_relaxed)) doorbell_.ring(slot_);
  mailbox_.alarm.wake();
}

bool ShmEndpoint::has_room_by_now(std::size_t ring_bytes, std::uint32_t cells) {
  cells_consumed_ = channel_.cells_consumed.load(std::memory_order_acquire);
  bulk_consumed_ = channel_.bulk_consumed.load(std::memory_order_acquire);
  return has_room(ring_bytes, cells);
}

RemoteMemory ShmEndpoint::expose(const std::byte* memory, std::size_t bytes, bool will_poll) {
  if (is_self()) return {reinterpret_cast<std::uintptr_t>(memory)};
  const int promise = will_poll && ring_beats_cross_memory() ? receiver_.pid() : 0;
  if (own_doorbell_.streams_to.load(std::memory_order_relaxed) != promise) own_doorbell_.streams_to = promise;
  was_latest_mappable_ = false;
  if (respite_.skips_one(bytes)) return {promise != 0 ? 0 : reinterpret_cast<std::uintptr_t>(memory)};

  const Exposure exposure(memory, bytes);
  exposure.publish();
  was_latest_mappable_ = exposure.is_mappable();
  return promise != 0 && !exposure.is_mappable() ? RemoteMemory{} : prepare_for_copy(exposure, bytes);
}

void ShmEndpoint::note_streaming() {
  if (was_latest_mappable_ && ring_beats_cross_memory()) respite_.note_declined();
}

RemoteMemory ShmEndpoint::prepare_for_copy(const Exposure& exposure, std::size_t bytes) const {
  if (!exposure.is_mappable() && receiver_.allows_cross_memory())
    favour_huge_pages(reinterpret_cast<const std::byte*>(exposure.remote().address), bytes);
  return exposure.remote();
}

void ShmEndpoint::promise_to_poll() {
  if (ring_beats_cross_memory() && !is_self())
    own_doorbell_.streams_to.store(receiver_.pid(), std::memory_order_relaxed);
}

// A sender that goes straight on to wait makes its promise a moment after its offer.
bool ShmEndpoint::has_promised_to_poll() const {
  const int pid = this_process().neighbour().pid();
  for (int patience = ring_beats_cross_memory() ? 16 : 0; patience > 0; --patience, cpu_relax()) {
    if (doorbell_.streams_to.load(std::memory_order_relaxed) == pid) return true;
  }
  return doorbell_.streams_to.load(std::memory_order_relaxed) == pid;
}

bool ShmEndpoint::prefers_packets(const RemoteMemory& remote, std::size_t bytes) {
  if (remote.block_bytes == 0) return has_promised_to_poll();
  if (!ring_beats_cross_memory() || memcheck::is_running) return false;
  if (!probe_) probe_ = std::make_unique<SourceProbe>();
  const std::shared_ptr<std::byte> mapped = receiver_.try_to_map_block(remote);
  return mapped != nullptr && probe_->is_better_streamed(remote.address, mapped.get(), bytes) &&
         has_promised_to_poll();
}

// Invitations must not fill the ring of a process that is busy elsewhere.
bool ShmEndpoint::is_keeping_up() const {
  return cells_sent_ - channel_.cells_consumed.load(std::memory_order_relaxed) < Channel::cell_count / 2;
}

// With a core each, the receiver is most likely waiting for this very copy. Returns whether it has succeeded,
// or nothing if it is better made alone.
template <class CopyPart>
std::optional<bool> ShmEndpoint::copy_jointly(Direction direction, std::uint64_t address_there,
                                              std::span<std::byte> local, bool is_mapped_here,
                                              CopyPart copy_part) {
  // Cross-memory attach is so much slower than a mapping that it helps only with a long copy.
  constexpr std::size_t worth_slow_help = 512 * KiB;
  if (is_self() || node_load().is_oversubscribed() || memcheck::is_running || !is_keeping_up())
    return std::nullopt;
  const Exposure own(local.data(), local.size());
  const bool helper_is_slower = is_mapped_here && !own.is_mappable();
  if (helper_is_slower && local.size() <= worth_slow_help) return std::nullopt;
  std::byte* payload = reserve(sizeof(JointCopy::Invitation));
  if (payload == nullptr) return std::nullopt;

  // The helper is kept from both ends of the buffer, since the first chunk is the leader's.
  const std::size_t shared = own.core_end();
  JointCopy& joint = channel_.joint_copy;
  const auto invitation =
      joint.begin(direction, prepare_for_copy(own, local.size()), address_there, shared, helper_is_slower);
  std::memcpy(payload, &invitation, sizeof invitation);
  commit(Channel::invitation, {}, sizeof invitation);
  const bool has_copied_end = shared == local.size() || copy_part(shared, local.size() - shared);
  return joint.lead(invitation, receiver_, copy_part) && has_copied_end;
}

bool ShmEndpoint::copy(Direction direction, const RemoteMemory& remote, std::span<std::byte> local) {
  const bool is_mapped = remote.block_bytes != 0;
  if (!is_self() && !is_mapped && !receiver_.allows_cross_memory()) return false;
  const auto copy_part = [&](std::size_t offset, std::size_t bytes) {
    return receiver_.copy(direction, remote, offset, local.data() + offset, bytes);
  };
  const std::size_t worth_sharing = is_mapped ? 128 * KiB : 16 * KiB;
  const std::optional<bool> copied =
      local.size() >= worth_sharing ? copy_jointly(direction, remote.address, local, is_mapped, copy_part)
                                    : std::nullopt;
  return copied ? *copied : copy_part(0, local.size());
}

bool ShmEndpoint::copy_mapped(Direction direction, std::uint64_t remote, std::byte* mapped,
                              std::span<std::byte> local) {
  const auto [to, from] =
      direction == Direction::read ? std::pair(local.data(), mapped) : std::pair(mapped, local.data());
  const auto copy_part = [to = to, from = from](std::size_t offset, std::size_t bytes) {
    std::memcpy(to + offset, from + offset, bytes);
    return true;
  };
  return copy_jointly(direction, remote, local, true, copy_part).value_or(false);
}

// Until the receiver has mapped the channel, it exists only in this process.
bool ShmEndpoint::is_flushed() const {
  return cells_sent_ == 0 || channel_.attached || !receiver_.is_alive();
}

}  // namespace skua::transport::shm
