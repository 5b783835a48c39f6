#pragma once

#include <cstddef>

#include "mpi/base/units.hpp"

// A sweep is a series of one thread's puts and gets, each of which writes higher addresses than the last.
// Once it outgrows the cache, fetching the lines that it overwrites only takes bandwidth.
namespace skua::rma {

// Keeping track would add a tenth to a shorter copy.
constexpr std::size_t shortest_swept = 64 * KiB;

// Notes a copy, and says whether to write it past the cache.
bool extends_long_sweep(const std::byte* to, std::size_t bytes);

}  // namespace skua::rma
