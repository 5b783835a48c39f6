#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>

namespace skua::diagnosis {

// Looks at the program's threads other than those `waiting` in MPI. A parked thread sleeps until another of
// this process wakes it, as in pthread_join or in an idle pool. Nothing unless all are parked, and otherwise
// a number that changes whenever one of them runs.
std::optional<std::uint64_t> signature_of_parked_threads(std::span<const pid_t> waiting);

}  // namespace skua::diagnosis
