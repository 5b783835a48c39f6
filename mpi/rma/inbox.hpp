#pragma once

#include <array>
#include <span>

#include "mpi/core/lane.hpp"
#include "mpi/rma/operation.hpp"

namespace skua::rma {

// An operation on dense host memory. It is followed by its operand, the bytes to compare, and room for what
// it fetches, as far as it has those.
struct Record {
  std::byte* target;  // in the target's process
  std::byte* result;  // in the origin's process, or null
  Action action;
  std::uint16_t bytes;
  bool compares;

  std::size_t parts() const { return std::size_t{action.writes()} + compares + (result != nullptr); }
  std::size_t footprint() const { return sizeof(Record) + round_up(parts() * bytes, alignof(Record)); }
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
  std::byte* fetched() { return data() + (parts() - 1) * bytes; }

  Operation operation() {
    const auto part = [&](bool present, std::byte* place) {
      return Buffer::of_bytes(place, present ? bytes : 0);
    };
    return {action, bytes, part(action.writes(), data()), part(result != nullptr, fetched()),
            part(compares, data() + bytes)};
  }
};

template <class Visit>
void for_each_record(std::span<std::byte> records, Visit visit) {
  while (!records.empty()) {
    auto& record = *reinterpret_cast<Record*>(records.data());
    visit(record);
    records = records.subspan(record.footprint());
  }
}

// Where one origin at a time leaves records for a process that happens to be waiting in MPI. That process is
// several times quicker at its own memory than the kernel is. It is shared memory, one for all windows.
class alignas(cache_line) Inbox {
 public:
  static constexpr std::size_t capacity = 32 * KiB;

  // This process's, made on first use.
  static Inbox& own();
  // Has the lane's progress serve own() while there are more calls of the first. These need the lane's lock.
  static void begin_attending(Lane& lane);
  static void end_attending(Lane& lane);

  enum class Reception { busy, ignored, served };
  // Offers the records for a moment. `updating` is the window's lock, as the inbox's owner addresses it.
  // If they are served, their results have been delivered.
  Reception offer(std::span<const std::byte> records, SpinLock* updating, bool fetches);

  // For the owner. True if an origin has been here.
  bool serve();

 private:
  // `missed` is `free`, but tells the owner that it is worth staying awake.
  enum class State : std::uint32_t { free, missed, filling, offered, claimed, served };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }
  bool await_service();

  // A short record shares their cache line.
  std::atomic<State> state_;
  std::uint32_t bytes_;
  SpinLock* updating_;
  std::array<std::byte, capacity> records_;
};

// Copies what the records have fetched to where the origin wants it.
inline void deliver_results(std::span<std::byte> records) {
  for_each_record(records, [](Record& record) {
    if (record.result != nullptr) move_bytes(record.result, record.fetched(), record.bytes);
  });
}

}  // namespace skua::rma
