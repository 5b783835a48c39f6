#pragma once

#include <cstddef>

namespace skua::transport::shm {

// Says that this memory of the program's is about to be copied by cross-memory attach. The kernel pins every
// page for that, which takes as long as the copy itself. So memory that is copied again and again is moved
// onto huge pages, unless that would make it much larger or the system has them turned off.
void note_cross_memory_use(const std::byte* memory, std::size_t bytes);

}  // namespace skua::transport::shm
