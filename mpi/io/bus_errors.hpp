#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace skua::io {

// Calls use(), and returns false if that is cut short by SIGBUS in `mapped`, which is how a truncated file or
// a full or failing disk shows in a mapping. use() must own nothing, since no destructor would run.
// The program's own handling of the signal applies to every other address, and is back in place afterwards.
bool survives_bus_errors(std::span<const std::byte> mapped, const std::function<void()>& use);

}  // namespace skua::io
