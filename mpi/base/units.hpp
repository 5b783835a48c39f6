#pragma once

#include <cstddef>
#include <cstdint>

namespace skua {

// Element counts and byte displacements are 64 bits wide everywhere below the bindings.
using Count = std::int64_t;
using Displacement = std::int64_t;

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t cache_line = 64;

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return divide_up(value, unit) * unit; }

}  // namespace skua
