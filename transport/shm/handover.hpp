#pragma once

#include <cstdint>
#include <optional>

#include "mpi/base/descriptor.hpp"
#include "transport/shm/segment.hpp"

// Shared files for processes that cannot open them through /proc, such as ranks in separate containers. Each
// file then has a socket, which hands its descriptor to any caller of the same user.
namespace skua::transport::shm::handover {

// Equal in processes that can open each other's files through /proc, unless it is `sealed`.
std::uint64_t enclosure();
inline constexpr std::uint64_t sealed = 0;

// From now on, a thread serves all of this process's files. Until then nothing listens.
void start();

void add(const SegmentAddress& file);
void remove(const SegmentAddress& file);

bool is_served(const SegmentAddress& file);
// Nothing if it is not served.
std::optional<Descriptor> fetch(const SegmentAddress& file);

}  // namespace skua::transport::shm::handover
