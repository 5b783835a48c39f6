#pragma once

#include <string_view>
#include <type_traits>

#include "mpi/bindings/abi/addressed_handles.hpp"
#include "mpi/bindings/abi/numbered_handles.hpp"
#include "mpi_types.h"

// What sets Open MPI's ABI apart, beyond the values of its constants.
namespace skua::bindings::abi {

// Attribute keys are the only handles that are numbers, and none with an object is predefined.
struct KeyScheme {
  static constexpr std::uint32_t dynamic_bit = 0;
  static constexpr std::uintptr_t slot(std::uintptr_t number, std::uint32_t /*null*/) { return number; }
};

using PredefinedHandle = AddressedHandle;
template <class Traits>
using Handles = std::conditional_t<std::is_pointer_v<typename Traits::Handle>, AddressedHandles<Traits>,
                                   NumberedHandles<KeyScheme, Traits>>;

inline constexpr int version = -1;
inline constexpr int subversion = -1;
// Programs such as mpi4py and PETSc parse the start of this.
inline constexpr std::string_view library_version_before = "Open MPI v5.0.11 (Skua MPI ";
inline constexpr std::string_view library_version_after = ")";
// Open MPI seldom checks, so its programs pass one buffer twice where they mean MPI_IN_PLACE, and give
// collectives datatypes that they have not committed.
inline constexpr bool is_lenient = true;

inline std::uint64_t status_bytes(const MPI_Status& status) { return status._ucount; }

inline bool status_cancelled(const MPI_Status& status) { return status._cancelled != 0; }

inline void set_status(MPI_Status& status, std::uint64_t bytes, bool cancelled) {
  status._ucount = bytes;
  status._cancelled = cancelled ? 1 : 0;
}

}  // namespace skua::bindings::abi
