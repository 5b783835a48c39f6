// Waiting for this PE's variables to change. The lane does the waiting, so messages move meanwhile.

#include <atomic>
#include <compare>

#include "mpi/base/hash.hpp"
#include "shmem/engine/world.hpp"

namespace skua::shmem {
namespace {

constexpr std::size_t no_index = SIZE_MAX;

template <class Signed>
std::uint64_t load_as(const volatile void* array, std::size_t index, bool is_signed) {
  const Signed value = __atomic_load_n(static_cast<const volatile Signed*>(array) + index, __ATOMIC_ACQUIRE);
  return is_signed ? static_cast<std::uint64_t>(std::int64_t{value}) : std::make_unsigned_t<Signed>(value);
}

class Watcher {
 public:
  explicit Watcher(const Watch& watch) : watch_(watch), world_(world()) {
    if (watch.comparison < SHMEM_CMP_EQ || watch.comparison > SHMEM_CMP_GE)
      fail(ErrorClass::arg, "cmp is ", watch.comparison, ", but must be one of the SHMEM_CMP_ constants");
    if (watch.variables == nullptr && watch.count != 0) fail(ErrorClass::buffer, "ivars is NULL");
  }

  std::uint64_t variable(std::size_t index) const { return load(watch_.variables, index); }

  bool accepts(std::uint64_t found, std::size_t index) const {
    const std::uint64_t wanted = watch_.values != nullptr ? load(watch_.values, index) : watch_.value;
    const std::strong_ordering order =
        watch_.is_signed ? static_cast<std::int64_t>(found) <=> static_cast<std::int64_t>(wanted)
                         : found <=> wanted;
    switch (watch_.comparison) {
      case SHMEM_CMP_EQ: return std::is_eq(order);
      case SHMEM_CMP_NE: return std::is_neq(order);
      case SHMEM_CMP_GT: return std::is_gt(order);
      case SHMEM_CMP_LE: return std::is_lteq(order);
      case SHMEM_CMP_LT: return std::is_lt(order);
      default: return std::is_gteq(order);
    }
  }

  bool is_empty() const {
    std::size_t index = 0;
    while (index < watch_.count && !includes(index)) ++index;
    return index == watch_.count;
  }

  // Moves `next` past the variables that are ready, so that each need be so only once.
  bool find_all(std::size_t& next) const {
    while (next < watch_.count && (!includes(next) || is_ready(next))) ++next;
    return next == watch_.count;
  }

  std::size_t find_any(std::size_t first) const {
    for (std::size_t step = 0; step < watch_.count; ++step) {
      const std::size_t index = first + step < watch_.count ? first + step : first + step - watch_.count;
      if (includes(index) && is_ready(index)) return index;
    }
    return no_index;
  }

  std::size_t find_some(std::size_t* indices) const {
    std::size_t found = 0;
    for (std::size_t index = 0; index < watch_.count; ++index) {
      if (includes(index) && is_ready(index)) (&pointee(indices))[found++] = index;
    }
    return found;
  }

  // A series of calls must come to every variable that is ready, whatever other calls come in between.
  std::size_t arbitrary_index() const {
    static thread_local std::uint64_t calls = 0;
    return watch_.count == 0 ? 0 : mix(0, ++calls) % watch_.count;
  }

  void wait_until(auto done) const {
    if (done() || is_empty()) return;
    // Only another thread could change a variable that is not symmetric.
    if (world_.thread_level == SHMEM_THREAD_SINGLE)
      world_.locate(watch_.variables, watch_.count * watch_.width);
    const Guard guard(world_.lane->mutex);
    world_.lane->wait_until(done);
  }

  bool test(auto done) const {
    if (done()) return true;
    const Guard guard(world_.lane->mutex);
    return world_.lane->test(done);
  }

 private:
  bool includes(std::size_t index) const { return watch_.excluded == nullptr || watch_.excluded[index] == 0; }
  bool is_ready(std::size_t index) const { return accepts(variable(index), index); }

  std::uint64_t load(const volatile void* array, std::size_t index) const {
    if (watch_.width == 8) return load_as<std::int64_t>(array, index, watch_.is_signed);
    if (watch_.width == 4) return load_as<std::int32_t>(array, index, watch_.is_signed);
    return load_as<std::int16_t>(array, index, watch_.is_signed);
  }

  const Watch& watch_;
  const World& world_;
};

}  // namespace

void wait_for_all(const Watch& watch) {
  const Watcher watcher(watch);
  std::size_t next = 0;
  watcher.wait_until([&] { return watcher.find_all(next); });
}

std::size_t wait_for_any(const Watch& watch) {
  const Watcher watcher(watch);
  const std::size_t first = watcher.arbitrary_index();
  std::size_t index = no_index;
  watcher.wait_until([&] { return (index = watcher.find_any(first)) != no_index; });
  return index;
}

std::size_t wait_for_some(const Watch& watch, std::size_t* indices) {
  const Watcher watcher(watch);
  std::size_t found = 0;
  watcher.wait_until([&] { return (found = watcher.find_some(indices)) != 0; });
  return found;
}

std::uint64_t wait_for_signal(const Watch& watch) {
  const Watcher watcher(watch);
  std::uint64_t value = 0;
  watcher.wait_until([&] { return watcher.accepts(value = watcher.variable(0), 0); });
  return value;
}

bool test_all(const Watch& watch) {
  const Watcher watcher(watch);
  std::size_t next = 0;
  return watcher.test([&] { return watcher.find_all(next); });
}

std::size_t test_any(const Watch& watch) {
  const Watcher watcher(watch);
  const std::size_t first = watcher.arbitrary_index();
  std::size_t index = no_index;
  watcher.test([&] { return (index = watcher.find_any(first)) != no_index; });
  return index;
}

std::size_t test_some(const Watch& watch, std::size_t* indices) {
  const Watcher watcher(watch);
  std::size_t found = 0;
  watcher.test([&] { return (found = watcher.find_some(indices)) != 0; });
  return found;
}

}  // namespace skua::shmem
