#pragma once

#include <cstddef>

namespace skua::shmem {

// What the standard's environment variables ask for.
struct Settings {
  // Throws if one has a bad value.
  Settings();

  // Prints what SHMEM_VERSION and SHMEM_INFO ask for.
  void announce() const;

  std::size_t heap_bytes;
  bool shows_version;
  bool shows_info;
  bool shows_layout;
};

}  // namespace skua::shmem
