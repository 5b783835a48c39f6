#pragma once

#include "mpi/coll/offload/interface.hpp"

// The life of the component that the parameter `coll` names.
namespace skua::coll::offload {

// Null unless one was asked for.
[[gnu::visibility("hidden")]] inline Library* library = nullptr;

// Throws if it is unusable. Call it before a network is loaded: a component may need a newer version of the
// same library, and the first one loaded serves both.
void load();
// Whether the first lane gives it turns. Other ranks may need that while this one is in any call.
void set_attended(bool attended);

// Keeps waiting ranks from sleeping, since the component's traffic would not wake them.
class [[nodiscard]] Busy {
 public:
  Busy();
  ~Busy();
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
};

}  // namespace skua::coll::offload
