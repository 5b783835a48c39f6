#pragma once

#include <dlfcn.h>

// A vendor's library is opened at run time, so that the component loads without one.
namespace skua::accelerator::vendor {

inline void* driver_library = nullptr;
inline bool lacks_function = false;

inline void* find_function(const char* name) {
  void* function = dlsym(driver_library, name);
  lacks_function |= function == nullptr;
  return function;
}

}  // namespace skua::accelerator::vendor

// Vendors' headers turn many names into versioned ones, which is why they are expanded before they are
// quoted.
#define SKUA_QUOTE(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SKUA_DRIVER_FUNCTION(ours, theirs) \
  decltype(&(theirs)) ours = reinterpret_cast<decltype(&(theirs))>(find_function(SKUA_QUOTE(theirs)))
// NOLINTEND(bugprone-macro-parentheses)
