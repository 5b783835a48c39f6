#pragma once

#include <cstring>

#include "transport/shm/channel.hpp"

namespace skua::transport::shm {

// The receiving end of a channel.
class Inbound {
 public:
  Inbound(const SegmentAddress& address, int slot)
      : mapping_(address),
        channel_(*reinterpret_cast<Channel*>(mapping_.data())),
        cells_(channel_),
        bulk_(channel_),
        slot_(slot),
        sender_(meet(channel_.sender)),
        neighbour_(process(sender_).neighbour()),
        sender_alarm_(neighbour_.mailbox().alarm) {
    channel_.attached = true;
    sender_alarm_.wake();
  }

  // Called once, with what the endpoint to the same process has.
  void share(std::shared_ptr<Shuttles> shuttles) {
    shuttles_ = std::move(shuttles);
    if (channel_.shuttle_bytes != 0) shuttles_->place(channel_.shuttles(), channel_.shuttle_bytes, false);
  }

  int slot() const { return slot_; }
  ProcessId sender() const { return sender_; }
  bool is_watched() const { return channel_.watched.load(std::memory_order_relaxed); }
  void set_watched(bool watched) { channel_.watched = watched; }

  bool has_packet(std::uint32_t ahead = 0) const {
    const std::uint32_t before = cells_consumed_ + ahead;
    return cells_.cell(before).stamp.load(std::memory_order_acquire) == before + 1;
  }

  // These need a packet.
  Cell::Label label() const { return cells_.cell(cells_consumed_).label; }
  Packet front(Cell::Label label) const {
    const Cell& cell = cells_.cell(cells_consumed_);
    const std::byte* payload = cell.payload.data();
    if (!label.is_in_cell()) [[unlikely]]
      payload =
          label.shuttle() != Shuttles::none ? shuttles_->data(label.shuttle()) : bulk_.payload(label.bytes());
    return {
        label.kind(), {cell.header.context, cell.header.source, cell.header.tag}, {payload, label.bytes()}};
  }
  void pop(Cell::Label label) {
    // An eighth of a ring at a time, so that a sender that waits for room does not steal the line every time.
    bool is_credit_due = ++cells_consumed_ % (Channel::cell_count / 8) == 0;
    if (!label.is_in_cell()) [[unlikely]] {
      if (label.shuttle() != Shuttles::none) {
        shuttles_->take(label.shuttle(), label.bytes());
      } else {
        bulk_.advance(label.bytes());
        is_credit_due |= bulk_.position() - bulk_returned_ >= bulk_.capacity() / 8;
      }
    }
    if (is_credit_due) [[unlikely]]
      return_credit();
  }

  // Gives a bounded number of packets to `receive`, which returns false to leave the rest for later.
  template <class Receive>
  void drain(Receive receive) {
    for (std::uint32_t left = Channel::cell_count; left != 0; --left) {
      const Cell::Label label = this->label();
      const Packet packet = front(label);
      // The sender has had time to write the next, and the copy hides the wait for it.
      if (label.bytes() >= long_copy) [[unlikely]]
        __builtin_prefetch(&cells_.cell(cells_consumed_ + 1));
      const bool go_on =
          packet.kind >= Channel::reordering ? heed(packet.kind, packet.payload) : receive(packet);
      pop(label);
      if (!go_on || !has_packet()) break;
      if (left % batch == 0) fetch_batch();
    }
  }

 private:
  static constexpr std::uint32_t batch = 8;
  static constexpr std::size_t long_copy = 2 * KiB;

  // Has the next cells fetched side by side, if the sender is done with them.
  void fetch_batch() const {
    if (!has_packet(batch)) return;
    for (std::uint32_t ahead = 1; ahead < batch; ++ahead)
      __builtin_prefetch(&cells_.cell(cells_consumed_ + ahead));
  }

  [[gnu::noinline]] bool heed(PacketKind kind, std::span<const std::byte> payload) {
    if (kind == Channel::reordering) {
      cells_.change();
      return true;
    }
    JointCopy::Invitation invitation{};
    std::memcpy(&invitation, payload.data(), sizeof invitation);
    channel_.joint_copy.help(invitation, neighbour_);
    return true;
  }

  void return_credit() {
    bulk_returned_ = bulk_.position();
    channel_.cells_consumed.store(cells_consumed_, std::memory_order_release);
    channel_.bulk_consumed.store(bulk_returned_, std::memory_order_release);
    sender_alarm_.wake();
  }

  Mapping mapping_;
  Channel& channel_;
  CellOrder cells_;
  std::uint32_t cells_consumed_ = 0;
  BulkCursor bulk_;
  std::uint64_t bulk_returned_ = 0;
  std::shared_ptr<Shuttles> shuttles_;
  int slot_;
  ProcessId sender_;
  Neighbour& neighbour_;
  Alarm& sender_alarm_;
};

}  // namespace skua::transport::shm
