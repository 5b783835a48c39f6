#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "mpi/base/handle_table.hpp"

namespace skua::bindings {

struct NumberedHandle {
  std::uint32_t number;
  HandleIndex index;
};

// Handles for an ABI in which they are numbers. A predefined one is found in a small table, at
// Scheme::slot(). Any other is its object's index, with the kind of object and Scheme::dynamic_bit above it.
template <class Scheme, class Traits>
class NumberedHandles {
 public:
  using Handle = typename Traits::Handle;

  // 0, which no object has, for the null handle and for one that is not of this kind.
  static HandleIndex index_of(Handle handle) {
    const std::uintptr_t number = to_number(handle);
    if constexpr (slot_count != 0) {
      const std::uintptr_t slot = Scheme::slot(number, null_number);
      if (slot < slot_count && (!Scheme::numbers_share_slots || slots[slot].number == number)) [[likely]]
        return slots[slot].index % HandleTable::first_dynamic;  // tells the compiler its range
    }
    const std::uintptr_t index = number - dynamic_base;
    return index >= numbers.size() && index < HandleTable::limit ? index : 0;
  }

  static Handle handle_of(HandleIndex index) {
    return from_int(static_cast<int>(index < numbers.size() ? numbers[index] : dynamic_base + index));
  }

  static int to_int(Handle handle) { return static_cast<int>(to_number(handle)); }
  static Handle from_int(int number) {
    if constexpr (std::is_pointer_v<Handle>) {
      return reinterpret_cast<Handle>(to_number(number));
    } else {
      return number;
    }
  }

 private:
  static std::uintptr_t to_number(int handle) { return static_cast<std::uint32_t>(handle); }
  static std::uintptr_t to_number(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

  static constexpr std::uint32_t null_number = Traits::predefined[0].number;
  static constexpr std::uint32_t dynamic_base = Scheme::dynamic_bit | Traits::kind * HandleTable::limit;

  static constexpr std::size_t slot_count = [] {
    std::size_t count = 0;
    for (const auto [number, index] : Traits::predefined) {
      if (index != 0) count = std::max(count, Scheme::slot(number, null_number) + 1);
    }
    return count;
  }();

  static constexpr auto slots = [] {
    std::array<NumberedHandle, slot_count> table{};
    for (const NumberedHandle& handle : Traits::predefined) {
      if (handle.index != 0) table[Scheme::slot(handle.number, null_number)] = handle;
    }
    return table;
  }();

  // By index. A predefined object that this ABI lacks gets the null handle. In a class that has no named
  // objects, such as requests, all are numbered as dynamic ones.
  static constexpr auto numbers = [] {
    std::array<std::uint32_t, slot_count == 0 ? 1 : HandleTable::first_dynamic> table{};
    table.fill(null_number);
    for (const auto [number, index] : Traits::predefined) table[index] = number;
    return table;
  }();
};

}  // namespace skua::bindings
