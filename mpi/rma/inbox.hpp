#pragma once

#include <array>
#include <optional>
#include <span>

#include "mpi/core/lane.hpp"
#include "mpi/rma/record.hpp"

namespace skua::rma {

// Where one origin at a time leaves records for a process that happens to be waiting in MPI. That process is
// several times quicker at its own memory than the kernel is, and works on one slot while the origin fills
// the next. It is shared memory, one for all windows.
class Inbox {
 public:
  // Counts the offers, which take the slots in turn.
  using Ticket = std::uint32_t;

  static constexpr Ticket slot_count = 16;
  // The most data that a slot holds beside one Record.
  static constexpr std::size_t slot_data = 16 * KiB;
  static constexpr std::size_t slot_capacity = sizeof(Record) + slot_data;

  // This process's, made on first use.
  static Inbox& own();
  // Has the lane's progress serve own() while there are more calls of the first. These need the lane's lock.
  static void begin_attending(Lane& lane);
  static void end_attending(Lane& lane);

  // For the owner. True if an origin has been here.
  bool serve();

  // For an origin. Gives the next ticket, unless another origin has entered and not left.
  std::optional<Ticket> enter();
  // No offer may be open.
  void leave(Ticket next);

  std::byte* room(Ticket ticket) { return slot(ticket).records.data(); }
  // Offers the records in room(). `updating` is the window's lock, as the inbox's owner addresses it.
  void offer(Ticket ticket, std::size_t bytes, SpinLock* updating);
  std::span<std::byte> records(Ticket ticket) { return {room(ticket), slot(ticket).bytes}; }
  // True once the oldest open offer has been served. If the owner is not quick to start on it, this withdraws
  // all the open ones and is false.
  bool await(Ticket oldest, Ticket next);

 private:
  // A short record shares the first cache line.
  struct alignas(cache_line) Slot {
    std::atomic<std::uint32_t> stamp;
    std::uint32_t bytes;
    SpinLock* updating;
    std::array<std::byte, slot_capacity> records;
  };

  // The values of `turn_` and of stamps, which are twice a ticket and then count its stages.
  static std::uint32_t due(Ticket ticket) { return 2 * ticket; }
  static std::uint32_t open(Ticket ticket) { return due(ticket) + 1; }
  static std::uint32_t served(Ticket ticket) { return due(ticket + 1); }

  Slot& slot(Ticket ticket) { return slots_[ticket % slot_count]; }
  bool serve_next();

  // Only origins touch these.
  std::atomic<bool> is_entered_;
  Ticket next_;

  // An origin touches these only to withdraw. The turn is due() for the next offer, or open() while the owner
  // is at it. `was_missed_` tells the owner that it is worth staying awake.
  alignas(2 * cache_line) std::atomic<std::uint32_t> turn_;
  std::atomic<bool> was_missed_;

  alignas(2 * cache_line) std::array<Slot, slot_count> slots_;
};

}  // namespace skua::rma
