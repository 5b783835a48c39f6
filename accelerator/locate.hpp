#pragma once

namespace skua::accelerator {

class Device;

// The device that owns `address`, or null if the CPU can read and write it.
inline Device* locate(const void* /*address*/) { return nullptr; }

}  // namespace skua::accelerator
