#include "transport/shm/endpoint.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "transport/shm/huge_pages.hpp"

namespace skua::transport::shm {
namespace {

// Rings shrink as ranks grow, so that a rank that talks to all the others stays within a few megabytes.
std::size_t bulk_ring_bytes() {
  return std::clamp(std::bit_floor(4 * MiB / node_load().processes), 32 * KiB, 256 * KiB);
}

Heap::Block allocate_channel() {
  const Heap::Block block = heap().allocate(sizeof(Channel) + bulk_ring_bytes());
  auto& channel = *reinterpret_cast<Channel*>(block.data);
  channel.sender = this_process().card();
  channel.bulk_bytes = bulk_ring_bytes();
  return block;
}

}  // namespace

ShmEndpoint::ShmEndpoint(Neighbour& receiver, int lane)
    : ShmEndpoint(receiver, receiver.mailbox(), lane, allocate_channel()) {}

ShmEndpoint::ShmEndpoint(Neighbour& receiver, Mailbox& mailbox, int lane, const Heap::Block& block)
    : channel_(*reinterpret_cast<Channel*>(block.data)),
      bulk_(channel_),
      alarm_(mailbox.alarm),
      doorbell_(mailbox.doorbell(lane)),
      slot_(doorbell_.announce(block.address)),
      receiver_(receiver) {}

bool ShmEndpoint::has_room(std::size_t bytes) const {
  return cells_sent_ - cells_consumed_ < Channel::cell_count &&
         (bytes <= Cell::capacity || bulk_.position_after(bytes) - bulk_consumed_ <= bulk_.capacity());
}

std::byte* ShmEndpoint::reserve(std::size_t bytes) {
  if (!has_room(bytes)) [[unlikely]] {
    cells_consumed_ = channel_.cells_consumed.load(std::memory_order_acquire);
    bulk_consumed_ = channel_.bulk_consumed.load(std::memory_order_acquire);
    if (!has_room(bytes)) return nullptr;
  }
  return bytes <= Cell::capacity ? channel_.cell(cells_sent_).payload.data() : bulk_.payload(bytes);
}

void ShmEndpoint::commit(PacketKind kind, Header header, std::size_t bytes) {
  Cell& cell = channel_.cell(cells_sent_);
  cell.bytes_and_kind = bytes << 8 | kind;
  cell.header = header;
  cell.stamp.store(++cells_sent_, std::memory_order_release);
  if (bytes > Cell::capacity) bulk_.advance(bytes);

  if (!channel_.watched.load(std::memory_order_relaxed)) [[unlikely]] doorbell_.ring(slot_);
  alarm_.wake();
}

RemoteMemory ShmEndpoint::expose(const std::byte* memory, std::size_t bytes) {
  const RemoteMemory described = heap().describe(memory, bytes);
  if (described.block_bytes == 0 && receiver_.allows_cross_memory()) note_cross_memory_use(memory, bytes);
  return described;
}

bool ShmEndpoint::get(const RemoteMemory& from, std::span<std::byte> to) {
  constexpr std::size_t worth_sharing = 16 * KiB;
  const bool is_self = &receiver_ == &this_process().neighbour();
  if (!is_self && from.block_bytes == 0 && !receiver_.allows_cross_memory()) return false;

  // With a core each, the owner is most likely waiting for this very copy.
  if (to.size() >= worth_sharing && !is_self && !node_load().is_oversubscribed()) {
    if (std::byte* payload = reserve(sizeof(JointCopy::Invitation))) {
      const auto invitation = channel_.joint_copy.begin(from, expose(to.data(), to.size()), to.size());
      std::memcpy(payload, &invitation, sizeof invitation);
      commit(Channel::invitation, {}, sizeof invitation);
      return channel_.joint_copy.pull(invitation, receiver_, from);
    }
  }
  return receiver_.read(from, 0, to.data(), to.size());
}

// Until the receiver has mapped the channel, it exists only in this process.
bool ShmEndpoint::is_flushed() const { return cells_sent_ == 0 || channel_.attached || !receiver_.is_alive(); }

}  // namespace skua::transport::shm
