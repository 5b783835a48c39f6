#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "transport/processes.hpp"
#include "transport/shm/joint_copy.hpp"
#include "transport/shm/shuttles.hpp"
#include "transport/transport.hpp"

namespace skua::transport::shm {

// One packet in one cache line, so that a small message costs a single miss.
struct alignas(cache_line) Cell {
  static constexpr std::size_t capacity = 40;

  // The packet's number, counted from 1. It is written last.
  std::atomic<std::uint32_t> stamp;
  // Not bit-fields, which the compiler writes in parts and reads back.
  class Label {
   public:
    Label(PacketKind kind, unsigned shuttle, std::size_t bytes)
        : bits_(kind | shuttle << 8 | static_cast<std::uint32_t>(bytes) << 15) {}

    PacketKind kind() const { return bits_ & 0xff; }
    unsigned shuttle() const { return bits_ >> 8 & 0x7f; }
    std::uint32_t bytes() const { return bits_ >> 15; }
    bool is_in_cell() const { return bytes() <= capacity; }

   private:
    std::uint32_t bits_;
  } label;
  Header header;
  std::array<std::byte, capacity> payload;
};
static_assert(sizeof(Cell) == cache_line);

// The shared memory that carries packets one way between two processes: a ring of cells, followed by a ring
// of bytes for the payloads that do not fit a cell. The sender allocates it on first use.
struct Channel {
  static constexpr std::uint32_t cell_count = 256;
  // The transport's own packets. After the first, cells come in the other CellOrder.
  static constexpr PacketKind reordering = 0xfe;
  static constexpr PacketKind invitation = 0xff;  // a JointCopy::Invitation
  // Fields with different writers lie two lines apart, because CPUs fetch lines in pairs.
  static constexpr std::size_t apart = 2 * cache_line;

  // Written once, by the sender.
  Card sender;
  std::size_t bulk_bytes;     // a power of 2
  std::size_t shuttle_bytes;  // of two channels between two processes, one has the Shuttles

  // Written by the receiver, now and then.
  alignas(apart) std::atomic<std::uint32_t> cells_consumed;
  std::atomic<std::uint64_t> bulk_consumed;

  // Written by the receiver, seldom. While it does not watch a channel, each packet rings its doorbell.
  alignas(apart) std::atomic<bool> attached;
  std::atomic<bool> watched;

  // For the copies that the sender leads.
  alignas(apart) JointCopy joint_copy;

  // A ring for each CellOrder.
  alignas(apart) std::array<Cell, 2 * cell_count> cells;

  std::byte* bulk() { return reinterpret_cast<std::byte*>(this + 1); }
  std::byte* shuttles() { return bulk() + bulk_bytes; }
};

// Which cell a packet takes. One after the other suits an exchange, since the CPUs fetch ahead. But the
// receiver of a stream then keeps taking the cells that the sender is about to write, which a scattered order
// prevents.
class CellOrder {
 public:
  explicit CellOrder(Channel& channel) : ring_(channel.cells.data()) {}

  Cell& cell(std::uint32_t packets_before) const {
    return ring_[packets_before * stride_ % Channel::cell_count];
  }
  bool is_scattered() const { return stride_ != 1; }
  void change() {
    constexpr std::uint32_t scattering_stride = 97;
    ring_ = is_scattered() ? ring_ - Channel::cell_count : ring_ + Channel::cell_count;
    stride_ = is_scattered() ? 1 : scattering_stride;
  }

 private:
  Cell* ring_;
  std::uint32_t stride_ = 1;
};

// A place in the ring of bytes. Both ends advance theirs alike, so packets carry no position.
class BulkCursor {
 public:
  explicit BulkCursor(Channel& channel) : ring_(channel.bulk()), capacity_(channel.bulk_bytes) {}

  std::size_t capacity() const { return capacity_; }
  // Counts all bytes so far, padding included.
  std::uint64_t position() const { return position_; }
  std::uint64_t position_after(std::size_t bytes) const { return start(bytes) + round_up(bytes, cache_line); }
  std::byte* at(std::uint64_t position) const { return ring_ + (position & (capacity_ - 1)); }
  std::byte* payload(std::size_t bytes) const { return at(start(bytes)); }
  void advance(std::size_t bytes) { position_ = position_after(bytes); }

 private:
  // A payload never wraps around.
  std::uint64_t start(std::size_t bytes) const {
    const std::size_t room = capacity_ - (position_ & (capacity_ - 1));
    return bytes <= room ? position_ : position_ + room;
  }

  std::byte* ring_;
  std::size_t capacity_;
  std::uint64_t position_ = 0;
};

}  // namespace skua::transport::shm
