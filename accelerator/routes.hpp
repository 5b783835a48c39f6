#pragma once

#include <cstdint>

// How a message that is too large to go eagerly travels between the device memory of two ranks on a node.
namespace skua::accelerator {

enum class Route : std::uint8_t {
  // The ranks take turns on one GPU. Copy engines need no turn, so all but large messages are staged.
  by_size,
  exported,
  staged,
};

inline Route choose_route(bool can_map, bool take_turns) {
  if (!can_map) return Route::staged;
  return take_turns ? Route::by_size : Route::exported;
}

}  // namespace skua::accelerator
