#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "mpi/base/odds.hpp"

namespace skua {

// The number of an object among those of its kind. Every ABI's handles encode one.
using HandleIndex = std::uint32_t;

// Maps handle indices to live objects, so that a stale or invented handle is an error and not a crash.
// Reading takes no lock. A table is never destroyed, so exit handlers may still call MPI.
class HandleTable {
 public:
  // Indices below this are for predefined objects.
  static constexpr HandleIndex first_dynamic = 128;
  // What MPICH's handles have room for.
  static constexpr HandleIndex limit = 1U << 26;

  constexpr explicit HandleTable(bool always_locks = true) : always_locks_(always_locks) {}

  void* find(HandleIndex index) const {
    if (index < first_dynamic) return predefined_[index];
    if (rarely(index >= capacity_.load(std::memory_order_acquire))) return nullptr;
    return slots_.load(std::memory_order_acquire)[index];
  }

  HandleIndex insert(void* object);
  void insert_predefined(HandleIndex index, void* object);
  void erase(HandleIndex index);

 private:
  struct Storage;
  Storage& storage();
  void grow();

  // Apart from the rest, so that finding one takes a single load.
  std::array<void*, first_dynamic> predefined_{};
  std::atomic<void**> slots_ = nullptr;
  std::atomic<HandleIndex> capacity_ = 0;
  Storage* storage_ = nullptr;
  bool always_locks_;
};

}  // namespace skua
