#pragma once

#include <string_view>

#include "mpi/bindings/abi/numbered_handles.hpp"
#include "mpi_types.h"

// What sets MPICH's ABI apart, beyond the values of its constants.
namespace skua::bindings::abi {

struct HandleScheme {
  static constexpr std::uint32_t dynamic_bit = 0x80000000;
  static constexpr bool numbers_share_slots = true;
  // The low byte tells predefined handles apart, except that five pair types have the top bit set.
  static constexpr std::uintptr_t slot(std::uintptr_t number, std::uint32_t /*null*/) {
    return (number & 0x7f) | (number >> 24 & 0x80);
  }
};

using PredefinedHandle = NumberedHandle;
template <class Traits>
using Handles = NumberedHandles<HandleScheme, Traits>;

inline constexpr int version = -1;
inline constexpr int subversion = -1;
// Programs such as mpi4py and PETSc parse the start of this.
inline constexpr std::string_view library_version_before = "MPICH Version:      " MPICH_VERSION " (Skua MPI ";
inline constexpr std::string_view library_version_after = ")\n";
inline constexpr bool is_lenient = false;

inline std::uint64_t status_bytes(const MPI_Status& status) {
  const std::uint64_t high = static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1;
  return high << 32 | static_cast<std::uint32_t>(status.count_lo);
}

inline bool status_cancelled(const MPI_Status& status) { return (status.count_hi_and_cancelled & 1) != 0; }

inline void set_status(MPI_Status& status, std::uint64_t bytes, bool cancelled) {
  status.count_lo = static_cast<int>(bytes);
  status.count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1) | (cancelled ? 1 : 0);
}

}  // namespace skua::bindings::abi
