#pragma once

#include "mpi/base/copy_bytes.hpp"
#include "transport/shm/channel.hpp"
#include "transport/shm/exposure.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/source_probe.hpp"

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
  // As far as this end knows.
  bool has_free_cell() const { return has_room(0); }
  // Then this is reserve(), a copy and commit(), for data that fits the cell.
  void send_in_cell(PacketKind kind, Header header, std::span<const std::byte> data);
  // Whether a payload can go at once as a cell and then pieces of a whole number of cache lines, and is
  // likely to be an answer that the receiver is waiting for.
  bool suits_pieces(std::size_t bytes, std::size_t piece) {
    const std::uint32_t packets = 1 + divide_up(bytes, piece);
    return bytes <= payload_limit() && shuttles_->room_for(piece) >= bytes / piece &&
           (has_room(bytes, packets) || has_room_by_now(bytes, packets));
  }
  // For a process that has just had a short message, which it may answer. The receiver is then watching the
  // next cell, and taking that line away from it overlaps with the work before the answer.
  void prepare_to_answer() const { prefetch_to_write(&cells_.cell(cells_sent_)); }
  // To be called now and then, with the number of messages that have ever come the other way.
  void adapt(std::uint64_t arrivals);
  RemoteMemory expose(const std::byte* memory, std::size_t bytes, bool will_poll) override;
  void promise_to_poll() override;
  bool prefers_packets(const RemoteMemory& remote, std::size_t bytes) override;
  void note_streaming() override;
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
  RemoteMemory prepare_for_copy(const Exposure& exposure, std::size_t bytes) const;
  bool has_promised_to_poll() const;
  template <class CopyPart>
  std::optional<bool> copy_jointly(Direction direction, std::uint64_t address_there,
                                   std::span<std::byte> local, bool is_mapped_here, CopyPart copy_part);
  bool has_room(std::size_t ring_bytes, std::uint32_t cells = 1) const {
    return cells_sent_ - cells_consumed_ <= Channel::cell_count - cells &&
           (ring_bytes == 0 || bulk_.position_after(ring_bytes) - bulk_consumed_ <= bulk_.capacity());
  }
  template <class Fill>
  void stamp_cell(Cell::Label label, Header header, Fill fill);
  void alert_receiver();
  bool has_room_by_now(std::size_t ring_bytes, std::uint32_t cells = 1);

  Channel& channel_;
  CellOrder cells_;
  std::uint32_t cells_sent_ = 0;
  BulkCursor bulk_;
  // What the receiver had consumed when last asked. It is asked only when the rings look full.
  std::uint32_t cells_consumed_ = 0;
  std::uint64_t bulk_consumed_ = 0;
  std::shared_ptr<Shuttles> shuttles_;
  Mailbox& mailbox_;
  Doorbell& own_doorbell_;
  Doorbell& doorbell_;
  int slot_;
  Neighbour& receiver_;
  // At the last adapt().
  std::uint32_t cells_sent_before_ = 0;
  std::uint64_t arrivals_before_ = 0;
  std::unique_ptr<SourceProbe> probe_;
  MappingRespite respite_;
  bool was_latest_mappable_ = false;
};

inline std::byte* ShmEndpoint::reserve(std::size_t bytes) {
  const bool in_cell = bytes <= Cell::capacity;
  const unsigned shuttle = shuttle_for(bytes);
  const std::size_t ring_bytes = in_cell || shuttle != Shuttles::none ? 0 : bytes;
  if (!has_room(ring_bytes) && !has_room_by_now(ring_bytes)) [[unlikely]]
    return nullptr;
  if (in_cell) return cells_.cell(cells_sent_).payload.data();
  return shuttle != Shuttles::none ? shuttles_->data(shuttle) : bulk_.payload(bytes);
}

template <class Fill>
void ShmEndpoint::stamp_cell(Cell::Label label, Header header, Fill fill) {
  const CellOrder cells = cells_;
  const std::uint32_t sent = ++cells_sent_;
  Cell& cell = cells.cell(sent - 1);
  fill(cell);
  cell.label = label;
  cell.header = header;
  cell.stamp.store(sent, std::memory_order_release);
  // Otherwise a stream of small messages would fill the store buffer and then wait for one line after
  // another.
  constexpr std::uint32_t cells_ahead = 12;
  if (label.is_in_cell()) prefetch_to_write(&cells.cell(sent + cells_ahead));

  if (!channel_.watched.load(std::memory_order_relaxed) || mailbox_.alarm.is_armed()) [[unlikely]]
    alert_receiver();
}

inline void ShmEndpoint::commit(PacketKind kind, Header header, std::size_t bytes) {
  const unsigned shuttle = shuttle_for(bytes);
  stamp_cell({kind, shuttle, bytes}, header, [](Cell&) {});
  if (shuttle != Shuttles::none) {
    shuttles_->give(shuttle, bytes);
  } else if (bytes > Cell::capacity) {
    bulk_.advance(bytes);
  }
}

inline void ShmEndpoint::send_in_cell(PacketKind kind, Header header, std::span<const std::byte> data) {
  if (data.size() > Cell::capacity) __builtin_unreachable();
  stamp_cell({kind, Shuttles::none, data.size()}, header,
             [&](Cell& cell) { copy_bytes(cell.payload.data(), data.data(), data.size()); });
}

}  // namespace skua::transport::shm
