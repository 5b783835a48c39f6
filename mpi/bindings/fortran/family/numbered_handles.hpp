#pragma once

#include <cstdint>
#include <type_traits>

// Handles in a family where C's are numbers too, and the same ones as Fortran's.
namespace skua::fortran {

template <class Handle>
Handle c_handle(int handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(std::uintptr_t{static_cast<std::uint32_t>(handle)});
  } else {
    return handle;
  }
}

inline int fortran_handle(const void* handle) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(handle));
}
inline int fortran_handle(int handle) { return handle; }

}  // namespace skua::fortran
