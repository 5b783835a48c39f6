#pragma once

#include <cstring>
#include <string_view>

#include "mpi/bindings/abi/numbered_handles.hpp"
#include "mpi_types.h"

// What sets MPI 5.0's standard ABI apart, beyond the values of its constants.
namespace skua::bindings::abi {

struct HandleScheme {
  static constexpr std::uint32_t dynamic_bit = 0;
  static constexpr bool numbers_share_slots = false;
  static constexpr std::uintptr_t slot(std::uintptr_t number, std::uint32_t null) { return number - null; }
};

using PredefinedHandle = NumberedHandle;
template <class Traits>
using Handles = NumberedHandles<HandleScheme, Traits>;

inline constexpr int version = MPI_ABI_VERSION;
inline constexpr int subversion = MPI_ABI_SUBVERSION;
inline constexpr std::string_view library_version_before = "Skua MPI ";
inline constexpr std::string_view library_version_after = "";
inline constexpr bool is_lenient = false;

inline std::uint64_t status_bytes(const MPI_Status& status) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, status.MPI_internal, sizeof bytes);
  return bytes;
}

inline bool status_cancelled(const MPI_Status& status) { return status.MPI_internal[2] != 0; }

inline void set_status(MPI_Status& status, std::uint64_t bytes, bool cancelled) {
  std::memcpy(status.MPI_internal, &bytes, sizeof bytes);
  status.MPI_internal[2] = cancelled ? 1 : 0;
}

}  // namespace skua::bindings::abi
