#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace skua {

// What the library offers to a component. A component links to none of the library's state, so that one
// binary serves every ABI. The table lives as long as the process.
struct ComponentHost {
  // The value of a boolean, integer or size parameter; 0 if there is none of that name.
  std::int64_t (*parameter_number)(const char* name);
  // The value of any parameter as text; null if there is none of that name.
  const char* (*parameter_text)(const char* name);
};

// A component's answer: its interface, or else why it declines. Both outlive the call.
struct ComponentOffer {
  // Of the type that the first word of the component's name stands for, as in accelerator_cuda.
  void* interface;
  const char* reason;
};

// The one symbol that a component defines. Its number rises when this file or an interface changes.
extern "C" [[gnu::visibility("default")]] ComponentOffer skua_component_v1(
    const ComponentHost* host) noexcept;

struct LoadedComponent {
  void* interface = nullptr;
  // Why there is no interface.
  std::string reason;

  template <class Interface>
  Interface* as() const {
    return static_cast<Interface*>(interface);
  }
};

// Opens lib/skua/components/<name>.so, for good, and asks it for its interface.
LoadedComponent load_component(std::string_view name);

// The names of the installed components, sorted.
std::vector<std::string> component_names();

}  // namespace skua
