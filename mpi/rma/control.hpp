#pragma once

#include <atomic>
#include <cstdint>

#include "mpi/base/spinner.hpp"
#include "mpi/base/units.hpp"
#include "transport/faults.hpp"
#include "transport/transport.hpp"

namespace skua::rma {

// A lock between processes. Its holder waits for nobody, so those who want it need not make progress.
class SpinLock {
 public:
  class [[nodiscard]] Held {
   public:
    explicit Held(SpinLock& lock) : lock_(lock) {
      if (!lock_.take_from(nobody)) [[unlikely]]
        lock_.contend();
    }
    ~Held() { lock_.holder_.store(nobody, std::memory_order_release); }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;

   private:
    SpinLock& lock_;
  };

 private:
  static constexpr std::uint64_t nobody = 0;

  bool take_from(std::uint64_t holder) {
    return holder_.compare_exchange_strong(holder, faults::own_name, std::memory_order_acquire);
  }

  [[gnu::noinline]] void contend() {
    for (Spinner spinner;; spinner.pause()) {
      const std::uint64_t holder = holder_.load(std::memory_order_relaxed);
      if ((holder == nobody || faults::has_ended(holder)) && take_from(holder)) return;
    }
  }

  // A process's name.
  std::atomic<std::uint64_t> holder_;
};

// What one rank can do to another's Control: directly if it has that mapped, else by a message.
enum class Signal : std::uint8_t {
  none,
  try_shared,
  try_exclusive,
  unlock_shared,
  unlock_exclusive,
  posted,
  completed,
  // Follows the operations of a fence epoch, and acts on the origin's Control.
  served
};

// The words by which ranks synchronize with one rank of a window. They lie in the node's shared memory and
// start as zeros. A bit for each rank follows them, which is set from its MPI_Win_post until that is seen.
class alignas(cache_line) Control {
 public:
  static std::size_t bytes(int ranks) { return sizeof(Control) + round_up(divide_up(ranks, 8), cache_line); }

  // False if a lock was not to be had.
  bool apply(Signal signal, int from) {
    switch (signal) {
      case Signal::none: break;
      case Signal::try_shared: return try_lock(1, exclusive);
      case Signal::try_exclusive: return try_lock(exclusive, ~0U);
      case Signal::unlock_shared: holders_.fetch_sub(1, std::memory_order_release); break;
      case Signal::unlock_exclusive: holders_.store(0, std::memory_order_release); break;
      case Signal::posted: posts(from).fetch_or(bit(from), std::memory_order_release); break;
      case Signal::completed: completions.fetch_add(1, std::memory_order_release); break;
      case Signal::served: fences.fetch_add(1, std::memory_order_release); break;
    }
    return true;
  }

  bool is_locked_exclusively() const { return holders_.load(std::memory_order_relaxed) == exclusive; }

  bool take_post(int from) {
    if ((posts(from).load(std::memory_order_acquire) & bit(from)) == 0) return false;
    posts(from).fetch_and(~bit(from), std::memory_order_relaxed);
    return true;
  }

  // Makes accumulates atomic. It is one lock for all of them, because the processor's atomic instructions
  // would exclude neither a vector loop nor a rank that comes by cross-memory attach.
  SpinLock updating;

  // `whole_fence` for each call of MPI_Win_fence by this rank, less 1 for each target that has yet to serve
  // it.
  static constexpr std::uint64_t whole_fence = std::uint64_t{1} << 16;
  alignas(cache_line) std::atomic<std::uint64_t> fences;
  // Calls of MPI_Win_complete towards this rank.
  alignas(cache_line) std::atomic<std::uint64_t> completions;

  // Where a dynamic window's regions are listed, in the order of their addresses.
  struct alignas(cache_line) {
    SpinLock lock;
    std::atomic<std::uint64_t> detachments;
    std::size_t count;
    transport::RemoteMemory memory;
  } regions;

  alignas(cache_line) std::atomic<int> lock_waiters;

 private:
  static constexpr std::uint32_t exclusive = 1U << 31;

  bool try_lock(std::uint32_t share, std::uint32_t conflicts) {
    std::uint32_t holders = holders_.load(std::memory_order_relaxed);
    while ((holders & conflicts) == 0) {
      if (holders_.compare_exchange_weak(holders, holders + share, std::memory_order_acquire)) return true;
    }
    return false;
  }

  static std::uint64_t bit(int rank) { return std::uint64_t{1} << (rank % 64); }
  std::atomic<std::uint64_t>& posts(int rank) {
    return reinterpret_cast<std::atomic<std::uint64_t>*>(this + 1)[rank / 64];
  }

  // Of MPI_Win_lock's lock: `exclusive`, or the number that share it.
  std::atomic<std::uint32_t> holders_;
};

}  // namespace skua::rma
