#pragma once

#include <atomic>
#include <cstdint>

#include "mpi/base/list.hpp"

// What the library counts about itself. mpi/tool/performance_variables.cpp names and describes each figure.
namespace skua {

enum class Statistic : std::uint8_t {
  eager_messages,
  eager_bytes,
  rendezvous_messages,
  rendezvous_bytes,
  unexpected_messages,
  unexpected_bytes,
  pauses,
  mirrored_bytes,
  network_bytes,
  network_device_bytes,
  network_rma_operations,
  network_connections,
  yields,
  sleeps,
  communicators,
  boards,
  offloaded_collectives,
  device_upload_bytes,
  device_download_bytes,
  device_pack_kernels,
  device_reduction_kernels,
  device_imports,
  device_mapped_bytes,
  kinds
};

// For any thread, at the cost of an atomic addition. A path that is too fast for that has a Tally.
void add_to(Statistic statistic, std::int64_t change = 1);

std::uint64_t total(Statistic statistic);
// The most that any one Tally has been raised to since the last call, or holds now.
std::uint64_t take_peak(Statistic statistic);

// A number that one thread at a time changes, at the cost of a plain addition, and that any may read.
class Gauge {
 public:
  operator std::uint64_t() const { return value_.load(std::memory_order_relaxed); }
  void operator+=(std::uint64_t change) { value_.store(*this + change, std::memory_order_relaxed); }
  void operator-=(std::uint64_t change) { *this += -change; }
  void operator++() { *this += 1; }
  void operator--() { *this -= 1; }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

// One lane's or one peer's share of a statistic.
class Tally : public Gauge, public Linked<Tally> {
 public:
  explicit Tally(Statistic statistic);
  ~Tally();

  // Adds, and keeps the high-water mark.
  void raise(std::uint64_t change) {
    *this += change;
    if (*this > peak_.load(std::memory_order_relaxed)) peak_.store(*this, std::memory_order_relaxed);
  }

 private:
  friend std::uint64_t take_peak(Statistic statistic);

  std::atomic<std::uint64_t> peak_ = 0;
  Statistic statistic_;
};

// A member that counts how many of its owner's class exist.
template <Statistic statistic>
struct Census {
  Census() { add_to(statistic); }
  Census(const Census&) : Census() {}
  ~Census() { add_to(statistic, -1); }
};

}  // namespace skua
