#pragma once

#include "mpi/core/group.hpp"
#include "mpi/core/info.hpp"

// The info keys by which a program asks what kinds of memory it may communicate, such as "cuda:device".
namespace skua::memory_kinds {

inline constexpr const char* supported_key = "mpi_memory_alloc_kinds";
inline constexpr const char* assertion_key = "mpi_assert_memory_alloc_kinds";

// "mpi,system", and those of the requested kinds that work, spelt as they were. Without a request in `hints`,
// the launcher's counts. A GPU's kinds must be asked for, because the answer takes loading its driver.
std::string grant(const Info& hints);

// Gives a new communicator, window or file the program's assertion, if `hints` has one that is supported.
void keep_assertion(const Info& hints, Info& in_effect);

// Adds what the session of `group`, or else the world model, was granted.
void describe(const Group& group, Info& in_effect);

}  // namespace skua::memory_kinds
