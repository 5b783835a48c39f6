#pragma once

#include "transport/shm/channel.hpp"
#include "transport/shm/heap.hpp"

namespace skua::transport::shm {

// The sending end of a channel.
class ShmEndpoint final : public Endpoint {
 public:
  ShmEndpoint(Process& receiver, int lane, std::shared_ptr<Shuttles> shuttles);
  ~ShmEndpoint() override { heap().release(&channel_); }

  std::size_t payload_limit() const override { return bulk_.capacity() / 4; }
  std::size_t eager_limit() const override;
  std::byte* reserve(std::size_t bytes) override;
  void commit(PacketKind kind, Header header, std::size_t bytes) override;
  RemoteMemory expose(const std::byte* memory, std::size_t bytes, bool will_poll) override;
  void promise_to_poll() override;
  bool prefers_packets(const RemoteMemory& remote) const override;
  bool copy(Direction direction, const RemoteMemory& remote, std::span<std::byte> local) override;
  bool copy_mapped(Direction direction, std::uint64_t remote, std::byte* mapped,
                   std::span<std::byte> local) override;
  bool is_flushed() const override;

 private:
  ShmEndpoint(Neighbour& receiver, Mailbox& mailbox, int lane, const Heap::Block& block,
              std::shared_ptr<Shuttles> shuttles);

  unsigned shuttle_for(std::size_t bytes) const {
    return bytes <= Cell::capacity ? Shuttles::none : shuttles_->pick(bytes);
  }
  bool is_self() const { return &receiver_ == &this_process().neighbour(); }
  bool is_keeping_up() const;
  std::optional<JointCopy::Invitation> invite(Direction direction, std::uint64_t address_there,
                                              std::span<std::byte> local, bool is_mapped_here);
  bool has_room(std::size_t ring_bytes) const;

  Channel& channel_;
  std::uint32_t cells_sent_ = 0;
  BulkCursor bulk_;
  // What the receiver had consumed when last asked. It is asked only when the rings look full.
  std::uint32_t cells_consumed_ = 0;
  std::uint64_t bulk_consumed_ = 0;
  std::shared_ptr<Shuttles> shuttles_;
  Mailbox& mailbox_;
  Doorbell& own_doorbell_;
  bool ring_suits_latest_ = false;  // the memory that was exposed last
  Doorbell& doorbell_;
  int slot_;
  Neighbour& receiver_;
};

}  // namespace skua::transport::shm
