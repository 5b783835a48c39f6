#pragma once

#include <atomic>
#include <bit>
#include <cstring>
#include <type_traits>

#include "shmem/engine.hpp"

// The typed calls. They use the memory of a PE on this node in place, and leave all else to the engine,
// down to finding out what is wrong with an argument.
namespace skua::shmem {

// Longer copies go by the window, which may have the target help.
inline constexpr std::size_t longest_direct_copy = 32 * KiB;

// Where another PE's copy of symmetric bytes lies in this process.
class Place {
 public:
  [[gnu::always_inline]] Place(const void* address, std::size_t bytes, int pe) {
    const Region& region = directory.heap.holds(address) ? directory.heap : directory.static_data;
    const std::size_t offset = region.offset_of(address);
    if (offset >= region.bytes || bytes > region.bytes - offset ||
        static_cast<unsigned>(pe) >= static_cast<unsigned>(directory.pe_count)) [[unlikely]]
      return;
    neighbour_ = region.neighbours[pe];
    offset_ = offset;
  }

  explicit operator bool() const { return __builtin_expect(neighbour_.base != nullptr, true); }
  std::byte* data() const { return neighbour_.base + offset_; }
  // For after a write, which the PE may be waiting for.
  void wake_owner() const { neighbour_.alarm->wake(); }

 private:
  Neighbour neighbour_;
  std::size_t offset_ = 0;
};

inline int world_pe(shmem_ctx_t context, int pe) {
  return (reinterpret_cast<std::uintptr_t>(context) & world_context_bit) != 0
             ? pe
             : translate_to_world(context, pe);
}

inline void note_poll() {
  if (directory.polls_must_yield) [[unlikely]]
    stay_responsive();
}

// Ordering

inline void quiet() {
  if (!directory.is_all_mapped) return flush_all();
  __sync_synchronize();
}

inline void fence() {
#ifdef __x86_64__
  // This processor keeps stores in order.
  if (directory.is_all_mapped) return std::atomic_signal_fence(std::memory_order_release);
#endif
  quiet();
}

// Puts and gets

// A single element is stored just once, for a PE that polls it and then resets it.
template <std::size_t width>
void copy_elements(void* to, const void* from, std::size_t count) {
  count == 1 ? std::memmove(to, from, width) : std::memmove(to, from, count * width);
}

template <std::size_t width>
[[gnu::noinline]] void put(void* destination, const void* source, std::size_t count, int pe, Return when) {
  const Place place(destination, count * width, pe);
  if (!place || count - 1 >= longest_direct_copy / width)
    return put_by_window({destination, source, count, width}, pe, when);
  // Bytes that make up a word may be polled as one.
  if (count * width == 8) {
    copy_elements<8>(place.data(), source, 1);
  } else if (count * width == 4) {
    copy_elements<4>(place.data(), source, 1);
  } else {
    copy_elements<width>(place.data(), source, count);
  }
  place.wake_owner();
}

template <std::size_t width>
[[gnu::noinline]] void get(void* destination, const void* source, std::size_t count, int pe, Return when) {
  const Place place(source, count * width, pe);
  if (!place || count - 1 >= longest_direct_copy / width)
    return get_by_window({destination, source, count, width}, pe, when);
  copy_elements<width>(destination, place.data(), count);
  note_poll();
}

template <class T>
void put_value(T* destination, T value, int pe) {
  const Place place(destination, sizeof value, pe);
  if (!place) {
    const T source = value;
    return put_by_window({destination, &source, 1, sizeof value}, pe, Return::when_done);
  }
  std::memcpy(place.data(), &value, sizeof value);
  place.wake_owner();
}

template <class T>
T get_value(const T* source, int pe) {
  const Place place(source, sizeof(T), pe);
  if (!place) {
    T result;
    get_by_window({&result, source, 1, sizeof(T)}, pe, Return::when_done);
    return result;
  }
  T value;
  std::memcpy(&value, place.data(), sizeof value);
  note_poll();
  return value;
}

// The bytes from the first element to the last, or more than any region has if the arguments are odd.
inline std::size_t strided_bytes(std::size_t count, std::size_t width, std::ptrdiff_t stride, Strides both) {
  constexpr std::ptrdiff_t limit = 1 << 28;
  const bool is_usual = count - 1 < limit && both.destination > 0 && both.source > 0 && stride < limit;
  return is_usual ? ((count - 1) * stride + 1) * width : SIZE_MAX;
}

template <std::size_t width>
void copy_strided(void* to, const void* from, Strides strides, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    copy_elements<width>(static_cast<std::byte*>(to) + index * strides.destination * width,
                         static_cast<const std::byte*>(from) + index * strides.source * width, 1);
  }
}

template <std::size_t width>
[[gnu::noinline]] void put_strided(void* destination, const void* source, Strides strides, std::size_t count,
                                   int pe) {
  const Place place(destination, strided_bytes(count, width, strides.destination, strides), pe);
  if (!place) return put_by_window({destination, source, count, width, strides}, pe, Return::when_done);
  copy_strided<width>(place.data(), source, strides, count);
  place.wake_owner();
}

template <std::size_t width>
[[gnu::noinline]] void get_strided(void* destination, const void* source, Strides strides, std::size_t count,
                                   int pe) {
  const Place place(source, strided_bytes(count, width, strides.source, strides), pe);
  if (!place) return get_by_window({destination, source, count, width, strides}, pe, Return::when_done);
  copy_strided<width>(destination, place.data(), strides, count);
}

// Atomics. A window makes its own atomic in another way than the CPU does, so if any PE needs it, all use it.

template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class Bits>
class AtomicPlace : public Place {
 public:
  [[gnu::always_inline]] AtomicPlace(const void* address, int pe) : Place(address, sizeof(Bits), pe) {}

  explicit operator bool() const {
    return Place::operator bool() && directory.is_all_mapped &&
           reinterpret_cast<std::uintptr_t>(data()) % sizeof(Bits) == 0;
  }
  std::atomic_ref<Bits> word() const { return std::atomic_ref(*reinterpret_cast<Bits*>(data())); }
};

template <Operator op, bool fetches, class Bits>
[[gnu::noinline]] Bits apply(const void* target, Bits operand, int pe) {
  const AtomicPlace<Bits> place(target, pe);
  if (!place) {
    Bits words[] = {operand, 0};
    update_by_window(target, {op, sizeof(Bits), &words[0], fetches ? &words[1] : nullptr}, pe);
    return words[1];
  }
  Bits found = 0;
  if constexpr (op == Operator::no_op) found = place.word().load(std::memory_order_acquire);
  if constexpr (op == Operator::replace && !fetches) place.word().store(operand, std::memory_order_release);
  if constexpr (op == Operator::replace && fetches) found = place.word().exchange(operand);
  if constexpr (op == Operator::sum) found = place.word().fetch_add(operand);
  if constexpr (op == Operator::band) found = place.word().fetch_and(operand);
  if constexpr (op == Operator::bor) found = place.word().fetch_or(operand);
  if constexpr (op == Operator::bxor) found = place.word().fetch_xor(operand);
  op == Operator::no_op ? note_poll() : place.wake_owner();
  return fetches ? found : 0;
}

template <class Bits>
[[gnu::noinline]] Bits swap_if_equal(void* target, Bits expected, Bits operand, int pe) {
  const AtomicPlace<Bits> place(target, pe);
  if (!place) {
    Bits words[] = {operand, 0, expected};
    update_by_window(target, {Operator::replace, sizeof(Bits), &words[0], &words[1], &words[2]}, pe);
    return words[1];
  }
  place.word().compare_exchange_strong(expected, operand) ? place.wake_owner() : note_poll();
  return expected;
}

template <Operator op, class T>
void update(T* target, std::type_identity_t<T> operand, int pe) {
  apply<op, false>(target, std::bit_cast<Word<T>>(operand), pe);
}

template <Operator op, class T>
T exchange(T* target, std::type_identity_t<T> operand, int pe) {
  return std::bit_cast<T>(apply<op, true>(target, std::bit_cast<Word<T>>(operand), pe));
}

template <class T>
T fetch(const T* target, int pe) {
  return std::bit_cast<T>(apply<Operator::no_op, true>(target, Word<T>{}, pe));
}

template <class T>
T compare_and_swap(T* target, std::type_identity_t<T> expected, std::type_identity_t<T> operand, int pe) {
  return static_cast<T>(swap_if_equal<Word<T>>(target, expected, operand, pe));
}

template <std::size_t width>
[[gnu::noinline]] void put_and_signal(void* destination, const void* source, std::size_t count,
                                      std::uint64_t* signal, std::uint64_t value, int operation, int pe) {
  if (operation != SHMEM_SIGNAL_SET && operation != SHMEM_SIGNAL_ADD)
    fail(ErrorClass::arg, "sig_op is ", operation, ", but must be SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD");
  put<width>(destination, source, count, pe, Return::at_once);
  if (!directory.is_all_mapped) flush(pe);
  operation == SHMEM_SIGNAL_SET ? update<Operator::replace>(signal, value, pe)
                                : update<Operator::sum>(signal, value, pe);
}

// Arguments and results

template <class T>
Watch watch(const volatile T* variables, int comparison, std::type_identity_t<T> value, std::size_t count = 1,
            const int* excluded = nullptr) {
  const auto bits = static_cast<std::uint64_t>(value);
  return {variables, count, excluded, comparison, nullptr, bits, sizeof(T), std::is_signed_v<T>};
}

template <class T>
Watch watch_each(const volatile T* variables, int comparison, const T* values, std::size_t count,
                 const int* excluded) {
  if (values == nullptr && count != 0) fail(ErrorClass::arg, "cmp_values is NULL");
  return {variables, count, excluded, comparison, values, 0, sizeof(T), std::is_signed_v<T>};
}

inline void store(int* result, int value) { pointee(result) = value; }
inline void store_vendor(char* name) {
  std::memcpy(&pointee(name), SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

}  // namespace skua::shmem
