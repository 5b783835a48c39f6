#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "mpi/base/process_id.hpp"
#include "mpi/base/statistics.hpp"
#include "mpi/base/units.hpp"
#include "transport/shm/neighbour.hpp"
#include "transport/shm/source_probe.hpp"

namespace skua::coll::node {

// Shared memory on which the ranks of one node run collectives with no messages and no matching.
//
// A collective is a series of steps, which every rank plans alike. In a step any rank may publish some
// bytes in its own part of the board, for all the others to read. Every word has a single writer.
class Board {
 public:
  struct Step {
    std::uint64_t number = 0;
    // The number, and below it a hash of the tags of all steps so far.
    std::uint64_t stamp = 0;
    // The step that every rank must have retired before this one may be written.
    std::uint64_t reuses = 0;
    // Where the bytes lie within a rank's part.
    std::size_t offset = 0;
    // 1 if two ranks write in each other's part.
    int swapped = 0;
  };

  static std::size_t bytes_for(int ranks) { return ranks * part_bytes(ranks); }
  // The most that a rank can publish in one step.
  static std::size_t step_limit(int ranks) { return ranks <= 4 ? 32 * KiB : 64 * KiB; }

  Board(transport::shm::Mapping memory, std::span<const ProcessId> processes, int rank);

  transport::shm::Neighbour& member(int rank) const { return *members_[rank]; }

  // How much of `bytes` to publish at a time, so that readers can start early.
  std::size_t chunk_bytes(std::size_t bytes) const {
    return std::clamp(round_up(bytes / 4, KiB), 16 * KiB, step_limit_);
  }

  // `tag` is that of the call.
  Step plan(int tag, std::size_t bytes) {
    stamp_ = next_stamp(tag);
    const std::uint64_t number = ++planned_;
    const std::uint64_t cell_reuses = std::max(number, cell_count) - cell_count;
    if (bytes <= sizeof(Cell::payload)) {
      return {number, stamp_, cell_reuses, cell_offset(number) + offsetof(Cell, payload),
              swapped_in(number / cell_count)};
    }
    const std::size_t lap = buffers_planned_ / buffer_count;
    const std::size_t buffer = buffers_planned_++ % buffer_count;
    const std::uint64_t buffer_reuses = std::exchange(buffer_last_used_[buffer], number);
    return {number, stamp_, std::max(cell_reuses, buffer_reuses), buffers_offset + buffer * step_limit_,
            swapped_in(lap)};
  }

  bool can_write(const Step& step) {
    return step.reuses <= retired_by_all_ || step.reuses <= count_retired();
  }
  std::byte* outbox(const Step& step) const { return part(rank_ ^ step.swapped) + step.offset; }
  // `note` is for a reader that needs to know more before it can plan the step.
  void publish(const Step& step, std::uint64_t note = 0) {
    Cell& own = cell(rank_, step.number);
    own.note = note;
    own.stamp.store(step.stamp, std::memory_order_release);
    wake_others();
  }

  // Throws if that rank has planned other steps than this one has, so that no call gets another's data.
  bool has_published(int rank, const Step& step) const {
    const std::uint64_t difference =
        cell(rank, step.number).stamp.load(std::memory_order_acquire) ^ step.stamp;
    if (difference != 0 && difference >> hash_bits == 0) fail_out_of_step();
    return difference == 0;
  }
  bool others_have_published(const Step& step) const {
    bool all = true;  // no early exit, so that the cache misses overlap
    for (int rank = 0; rank < ranks_; ++rank) {
      if (rank == rank_) continue;
      __builtin_prefetch(inbox(rank, step));
      all &= has_published(rank, step);
    }
    return all;
  }
  // The same for the step that is yet to be planned.
  bool has_published_next(int rank, int tag) const {
    __builtin_prefetch(part(rank) + buffers_offset + buffers_planned_ % buffer_count * step_limit_);
    return has_published(rank, {planned_ + 1, next_stamp(tag)});
  }
  std::uint64_t note(int rank, std::uint64_t number) const { return cell(rank, number).note; }
  std::uint64_t next_note(int rank) const { return note(rank, planned_ + 1); }
  const std::byte* inbox(int rank, const Step& step) const { return part(rank ^ step.swapped) + step.offset; }
  // From one rank's inbox to the next one's.
  std::ptrdiff_t distance(const Step& step) const { return inbox(1, step) - inbox(0, step); }

  // Says that this rank will read nothing more of this step or any before it.
  void retire(const Step& step) {
    flags(rank_).retired.store(step.number, std::memory_order_release);
    // A writer that is out of cells waits for the readers to pass many steps, so most need no wake-up.
    if (step.offset >= buffers_offset || step.number % (cell_count / 4) == 0) wake_others();
  }

  // Ranks may also store straight into each other's buffers. This calls `store`, which must wait for nothing,
  // unless a rank has withdrawn.
  template <class Store>
  void store_abroad(Store store) {
    flags(rank_).is_storing = true;
    if (!has_any_withdrawn()) store();
    flags(rank_).is_storing.store(false, std::memory_order_release);
  }
  // For a rank that gives a collective up. Once this returns, nothing more is stored in its buffers.
  void withdraw();

  // For deciding whether to reduce straight from the others' buffers.
  transport::shm::SourceProbe source_probe;
  transport::shm::MappingRespite mapping_respite;

 private:
  struct Flags {
    std::atomic<std::uint64_t> retired;
    std::atomic<bool> is_storing;
    alignas(2 * cache_line) std::atomic<bool> has_withdrawn;
  };

  struct Cell {
    std::atomic<std::uint64_t> stamp;
    std::uint64_t note;
    std::array<std::byte, 48> payload;
  };

  static constexpr int hash_bits = 16;

  // A part holds flags, a ring of cells, and a ring of buffers for what does not fit a cell.
  static constexpr std::uint64_t cell_count = 64;
  static constexpr std::size_t buffer_count = 8;
  static constexpr std::size_t cells_offset = sizeof(Flags);
  static constexpr std::size_t buffers_offset = cells_offset + cell_count * sizeof(Cell);

  static std::size_t part_bytes(int ranks) { return buffers_offset + buffer_count * step_limit(ranks); }
  static std::size_t cell_offset(std::uint64_t number) {
    return cells_offset + number % cell_count * sizeof(Cell);
  }

  // Two ranks swap parts with each lap of a ring, and so write what they have last read and hold in cache.
  int swapped_in(std::uint64_t lap) const { return ranks_ == 2 ? static_cast<int>(lap % 2) : 0; }
  std::byte* part(int rank) const { return memory_.data() + rank * part_bytes_; }
  Cell& cell(int rank, std::uint64_t number) const {
    return *reinterpret_cast<Cell*>(part(rank ^ swapped_in(number / cell_count)) + cell_offset(number));
  }
  Flags& flags(int rank) const { return *reinterpret_cast<Flags*>(part(rank)); }

  std::uint64_t next_stamp(int tag) const {
    return (planned_ + 1) << hash_bits | ((stamp_ + tag) * 0x9e35 + 1) % (1U << hash_bits);
  }

  [[noreturn, gnu::cold]] static void fail_out_of_step();
  bool has_any_withdrawn() const;
  std::uint64_t count_retired();
  void wake_others() const {
    for (transport::shm::Alarm* alarm : alarms_) alarm->wake();
  }

  transport::shm::Mapping memory_;
  int rank_;
  int ranks_;
  std::size_t part_bytes_;
  std::size_t step_limit_;
  std::uint64_t planned_ = 0;
  std::uint64_t stamp_ = 0;
  std::uint64_t retired_by_all_ = 0;
  std::vector<transport::shm::Alarm*> alarms_;
  std::vector<transport::shm::Neighbour*> members_;
  std::size_t buffers_planned_ = 0;
  std::array<std::uint64_t, buffer_count> buffer_last_used_{};
  Census<Statistic::boards> census_;
};

}  // namespace skua::coll::node
