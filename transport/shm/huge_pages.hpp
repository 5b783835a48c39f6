#pragma once

#include <cstddef>

#include "transport/shm/segment.hpp"

namespace skua::transport::shm {

// For aligned shared memory that is about to be filled. The kernel may refuse.
void back_with_huge_pages(const Mapping& unused);

// Says that this memory of the program's is about to carry a message. Cross-memory attach pins every
// page, which takes as long as the copy itself. So memory that is copied again and again is moved
// onto huge pages, unless that would make it much larger or the system has them turned off.
void favour_huge_pages(const std::byte* memory, std::size_t bytes);

}  // namespace skua::transport::shm
