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
  const std::size_t shuttle_bytes = has_shuttles ? bulk_bytes : 0;
  const Heap::Block block = heap().allocate(sizeof(Channel) + bulk_bytes + shuttle_bytes);
  auto& channel = *reinterpret_cast<Channel*>(block.data);
  channel.sender = this_process().card();
  channel.bulk_bytes = bulk_bytes;
  channel.shuttle_bytes = shuttle_bytes;
  return block;
}

// Takes a line from the receiver's cache ahead of time. Otherwise a stream of small messages would fill the
// store buffer and then wait for one line after another.
void prefetch_to_write(const void* line) {
#ifdef __x86_64__
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(line)));  // the builtin needs a compiler flag for it
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace

ShmEndpoint::ShmEndpoint(Process& receiver, int lane, std::shared_ptr<Shuttles> shuttles)
    : ShmEndpoint(receiver.neighbour(), receiver.neighbour().mailbox(), lane, allocate_channel(receiver),
                  std::move(shuttles)) {}

ShmEndpoint::ShmEndpoint(Neighbour& receiver, Mailbox& mailbox, int lane, const Heap::Block& block,
                         std::shared_ptr<Shuttles> shuttles)
    : channel_(*reinterpret_cast<Channel*>(block.data)),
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

bool ShmEndpoint::has_room(std::size_t ring_bytes) const {
  return cells_sent_ - cells_consumed_ < Channel::cell_count &&
         (ring_bytes == 0 || bulk_.position_after(ring_bytes) - bulk_consumed_ <= bulk_.capacity());
}

std::size_t ShmEndpoint::eager_limit() const {
  return ring_beats_cross_memory() || node_load().is_oversubscribed() ? SIZE_MAX : 16 * KiB;
}

std::byte* ShmEndpoint::reserve(std::size_t bytes) {
  const bool in_cell = bytes <= Cell::capacity;
  const unsigned shuttle = shuttle_for(bytes);
  const std::size_t ring_bytes = in_cell || shuttle != Shuttles::none ? 0 : bytes;
  if (!has_room(ring_bytes)) [[unlikely]] {
    cells_consumed_ = channel_.cells_consumed.load(std::memory_order_acquire);
    bulk_consumed_ = channel_.bulk_consumed.load(std::memory_order_acquire);
    if (!has_room(ring_bytes)) return nullptr;
  }
  if (in_cell) return channel_.cell(cells_sent_).payload.data();
  return shuttle != Shuttles::none ? shuttles_->data(shuttle) : bulk_.payload(bytes);
}

void ShmEndpoint::commit(PacketKind kind, Header header, std::size_t bytes) {
  const unsigned shuttle = shuttle_for(bytes);
  Cell& cell = channel_.cell(cells_sent_);
  cell.label = {kind, shuttle, static_cast<std::uint32_t>(bytes)};
  cell.header = header;
  cell.stamp.store(++cells_sent_, std::memory_order_release);
  constexpr std::uint32_t cells_ahead = 8;
  prefetch_to_write(&channel_.cell(cells_sent_ + cells_ahead));

  if (shuttle != Shuttles::none) {
    shuttles_->give(shuttle);
  } else if (bytes > Cell::capacity) {
    bulk_.advance(bytes);
  }
  if (!channel_.watched.load(std::memory_order_relaxed)) [[unlikely]]
    doorbell_.ring(slot_);
  mailbox_.alarm.wake();
}

RemoteMemory ShmEndpoint::expose(const std::byte* memory, std::size_t bytes, bool will_poll) {
  if (own_doorbell_.streams_to.load(std::memory_order_relaxed) != 0) own_doorbell_.streams_to = 0;
  const RemoteMemory described = heap().describe(memory, bytes);
  ring_suits_latest_ = false;
  if (described.block_bytes != 0 || !receiver_.allows_cross_memory()) return described;
  if (will_poll && ring_beats_cross_memory()) return {};
  ring_suits_latest_ = !favour_huge_pages(memory, bytes) && ring_beats_cross_memory();
  return described;
}

void ShmEndpoint::promise_to_poll() {
  if (ring_suits_latest_) own_doorbell_.streams_to.store(receiver_.pid(), std::memory_order_relaxed);
}

bool ShmEndpoint::prefers_packets(const RemoteMemory& remote) const {
  if (remote.block_bytes != 0) return false;
  // A sender that goes straight on to wait makes its promise a moment after its offer.
  const int pid = this_process().neighbour().pid();
  for (int patience = ring_beats_cross_memory() ? 16 : 0; patience > 0; --patience, cpu_relax()) {
    if (doorbell_.streams_to.load(std::memory_order_relaxed) == pid) return true;
  }
  return doorbell_.streams_to.load(std::memory_order_relaxed) == pid;
}

// Invitations must not fill the ring of a process that is busy elsewhere.
bool ShmEndpoint::is_keeping_up() const {
  return cells_sent_ - channel_.cells_consumed.load(std::memory_order_relaxed) < Channel::cell_count / 2;
}

// With a core each, the receiver is most likely waiting for this very copy.
std::optional<JointCopy::Invitation> ShmEndpoint::invite(Direction direction, std::uint64_t address_there,
                                                         std::span<std::byte> local, bool is_mapped_here) {
  if (is_self() || node_load().is_oversubscribed() || memcheck::is_running || !is_keeping_up())
    return std::nullopt;
  std::byte* payload = reserve(sizeof(JointCopy::Invitation));
  if (payload == nullptr) return std::nullopt;
  const RemoteMemory own = expose(local.data(), local.size(), false);
  const bool helper_is_slower = is_mapped_here && own.block_bytes == 0;
  const auto invitation =
      channel_.joint_copy.begin(direction, own, address_there, local.size(), helper_is_slower);
  std::memcpy(payload, &invitation, sizeof invitation);
  commit(Channel::invitation, {}, sizeof invitation);
  return invitation;
}

bool ShmEndpoint::copy(Direction direction, const RemoteMemory& remote, std::span<std::byte> local) {
  constexpr std::size_t worth_sharing = 16 * KiB;
  if (!is_self() && remote.block_bytes == 0 && !receiver_.allows_cross_memory()) return false;
  const auto copy_part = [&](std::size_t offset, std::size_t bytes) {
    return receiver_.copy(direction, remote, offset, local.data() + offset, bytes);
  };
  const auto invitation =
      local.size() >= worth_sharing ? invite(direction, remote.address, local, false) : std::nullopt;
  return invitation ? channel_.joint_copy.lead(*invitation, receiver_, copy_part)
                    : copy_part(0, local.size());
}

bool ShmEndpoint::copy_mapped(Direction direction, std::uint64_t remote, std::byte* mapped,
                              std::span<std::byte> local) {
  const auto [to, from] =
      direction == Direction::read ? std::pair(local.data(), mapped) : std::pair(mapped, local.data());
  const auto copy_part = [to = to, from = from](std::size_t offset, std::size_t bytes) {
    std::memcpy(to + offset, from + offset, bytes);
    return true;
  };
  const auto invitation = invite(direction, remote, local, true);
  return invitation && channel_.joint_copy.lead(*invitation, receiver_, copy_part);
}

// Until the receiver has mapped the channel, it exists only in this process.
bool ShmEndpoint::is_flushed() const {
  return cells_sent_ == 0 || channel_.attached || !receiver_.is_alive();
}

}  // namespace skua::transport::shm
