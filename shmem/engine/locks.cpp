// Mellor-Crummey and Scott's queue lock: PEs get it in order of arrival, and each waits on its own memory.

#include "mpi/base/hash.hpp"
#include "shmem/direct.hpp"
#include "shmem/engine/world.hpp"

namespace skua::shmem {
namespace {

// The two halves of the program's long. PEs are counted from 1 in them, so that 0 is nobody.
class Lock {
 public:
  explicit Lock(volatile long* variable)
      : last_(reinterpret_cast<std::uint32_t*>(const_cast<long*>(variable))),
        state_(last_ + 1),
        own_(own_pe()),
        home_(static_cast<int>(mix(0, world().locate(variable, sizeof(long)).offset_of(variable)) %
                               pe_count())) {}

  void acquire() const {
    while (!claim()) {
      if (thread_level() != SHMEM_THREAD_MULTIPLE)
        fail(ErrorClass::other, "this PE holds the lock already, or the lock did not start as 0");
      wait_for_all(watch(state_, SHMEM_CMP_EQ, 0));
    }
    const std::uint32_t before = exchange<Operator::replace>(last_, name(), home_);
    if (before == 0) return;
    update<Operator::bor>(state_, name(), pe_named(before));
    wait_for_all(watch(state_, SHMEM_CMP_GE, granted));
  }

  bool try_acquire() const {
    if (!claim()) return false;
    if (compare_and_swap(last_, 0, name(), home_) == 0) return true;
    vacate();
    return false;
  }

  void release() const {
    const std::uint32_t state = own_state();
    if ((state & claimed) == 0) fail(ErrorClass::other, "this PE does not hold the lock");
    quiet();
    if ((state & successor) == 0) {
      if (compare_and_swap(last_, name(), 0, home_) == name()) return vacate();
      wait_for_all(watch(state_, SHMEM_CMP_NE, state));
    }
    const int next = pe_named(own_state() & successor);
    vacate();
    update<Operator::bor>(state_, granted, next);
  }

 private:
  // The parts of a PE's state.
  static constexpr std::uint32_t granted = 1U << 31;
  static constexpr std::uint32_t claimed = 1U << 30;
  static constexpr std::uint32_t successor = claimed - 1;

  std::uint32_t name() const { return own_ + 1; }
  static int pe_named(std::uint32_t name) { return static_cast<int>(name) - 1; }

  std::uint32_t own_state() const { return std::atomic_ref(*state_).load(std::memory_order_acquire); }
  // A PE has one place in the queue, so its threads take turns.
  bool claim() const { return compare_and_swap(state_, 0, claimed, own_) == 0; }
  void vacate() const { update<Operator::replace>(state_, 0, own_); }

  // On the home PE, the end of the queue.
  std::uint32_t* last_;
  std::uint32_t* state_;
  int own_;
  int home_;
};

}  // namespace

void set_lock(volatile long* lock) { Lock(lock).acquire(); }
bool try_lock(volatile long* lock) { return Lock(lock).try_acquire(); }
void clear_lock(volatile long* lock) { Lock(lock).release(); }

}  // namespace skua::shmem
