#pragma once

#include <atomic>

namespace skua::transport::shm {

class Mirror;

// A forked child would share the mirror's pages with its parent, so the parent makes them private beforehand.
// It cannot while a device or another process may be writing them. The child then replaces them with copies
// of its own, while the parent waits.
struct ForkHandlers {
  static std::atomic<Mirror*> mirror;

  static void before();
  static void in_parent();
  static void in_child();
};

}  // namespace skua::transport::shm
