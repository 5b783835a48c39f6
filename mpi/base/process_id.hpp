#pragma once

#include <cstdint>

namespace skua {

// An index in this process's table of peers, which grows as jobs meet.
using ProcessId = std::int32_t;

}  // namespace skua
