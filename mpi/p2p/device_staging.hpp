#pragma once

#include <span>

#include "accelerator/device.hpp"
#include "transport/transport.hpp"

// Pinned shared memory, through which one rank's copy engine hands a message to another's.
// Any thread may use it.
namespace skua::p2p::staging {

// Memory in this process's pool, pinned for `device`. It is empty if there is no room.
std::span<std::byte> take(std::size_t bytes, accelerator::Device& device);
void give_back(std::span<std::byte> slot);

// Where another process's slot lies in this one. It is pinned for `device`, unless that is null.
const std::byte* map(ProcessId owner, const transport::RemoteMemory& slot, accelerator::Device* device);

}  // namespace skua::p2p::staging
