#pragma once

#include <cstddef>

namespace skua {

// Whether so many bytes, with their source, would push their own start out of the last-level cache.
bool outgrows_cache(std::size_t bytes);

// The same for the cache that a core has to itself.
bool outgrows_core_cache(std::size_t bytes);

// memcpy that writes straight to memory, for part of such a copy.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes);

}  // namespace skua
