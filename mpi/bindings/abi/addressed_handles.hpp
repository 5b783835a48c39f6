#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "mpi/base/handle_table.hpp"

namespace skua::bindings {

struct AddressedHandle {
  // In Fortran.
  int number;
  HandleIndex index;
  void* object = nullptr;
};

// Handles for an ABI in which a predefined one is the address of an exported object. The loader moves the
// objects that a program names into that program, so they are looked up in a table made at load time.
// Any other handle is its object's index, above all addresses. No handle is ever dereferenced.
template <class Traits>
class AddressedHandles {
 public:
  using Handle = typename Traits::Handle;

  // 0, which no object has, for the null handle and for one that is not of this kind.
  static HandleIndex index_of(Handle handle) {
    if constexpr (has_named_objects) {
      const Slot& slot = slots_[home_of(handle)];
      if (slot.object == handle) [[likely]]
        return slot.index;
    }
    const std::uintptr_t index = reinterpret_cast<std::uintptr_t>(handle) - dynamic_base;
    if (index < HandleTable::limit) return index;
    if constexpr (has_named_objects) return slots_[position_of(handle, slots_)].index;
    return 0;
  }

  static Handle handle_of(HandleIndex index) {
    if (index < by_index.size()) return static_cast<Handle>(by_index[index].object);
    return reinterpret_cast<Handle>(dynamic_base + index);
  }

  // -1 for what is no handle.
  static int to_int(Handle handle) {
    const HandleIndex index = index_of(handle);
    if (index == 0 && handle != handle_of(0)) return -1;
    return index < by_index.size() ? by_index[index].number : first_dynamic_number + static_cast<int>(index);
  }

  // NULL for what is no handle.
  static Handle from_int(int number) {
    if (number >= first_dynamic_number) return handle_of(number - first_dynamic_number);
    return number < 0 ? nullptr : static_cast<Handle>(by_number[number]);
  }

 private:
  struct Slot {
    void* object;
    HandleIndex index;
  };

  static constexpr bool has_named_objects = std::size(Traits::predefined) > 1;
  static constexpr std::uintptr_t dynamic_base = std::uintptr_t{1} << 52 | std::uintptr_t{Traits::kind} << 32;

  using Slots = std::array<Slot, std::bit_ceil(3 * std::size(Traits::predefined))>;

  // Objects that lie side by side get different slots.
  static std::size_t home_of(Handle handle) {
    return reinterpret_cast<std::uintptr_t>(handle) / std::bit_floor(sizeof *handle) % Slots().size();
  }

  // The handle's slot, or else a free one.
  [[gnu::noinline]] static std::size_t position_of(Handle handle, const Slots& slots) {
    std::size_t position = home_of(handle);
    while (slots[position].object != handle && slots[position].object != nullptr) {
      position = (position + 1) % slots.size();
    }
    return position;
  }

  static inline const Slots slots_ = [] {
    Slots slots{};
    for (const auto& [number, index, object] : Traits::predefined) {
      slots[position_of(static_cast<Handle>(object), slots)] = {object, index};
    }
    return slots;
  }();

  // An object with several handles is given out as the first, and one with none as the null handle. In a
  // class that has no named objects, such as requests, all are numbered as dynamic ones.
  static constexpr auto by_index = [] {
    std::array<AddressedHandle, has_named_objects ? HandleTable::first_dynamic : 1> table{};
    table.fill(Traits::predefined[0]);
    for (const AddressedHandle& handle : Traits::predefined) {
      if (table[handle.index].index == 0) table[handle.index] = handle;
    }
    return table;
  }();

  static constexpr int first_dynamic_number =
      std::ranges::max(Traits::predefined, {}, &AddressedHandle::number).number + 1;

  static constexpr auto by_number = [] {
    std::array<void*, first_dynamic_number> table{};
    for (const AddressedHandle& handle : Traits::predefined) table[handle.number] = handle.object;
    return table;
  }();
};

}  // namespace skua::bindings
