#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

struct link_map;

namespace skua::accelerator {

// Tells whether a shared library may have been loaded, without a call or a lock.
//
// The dynamic linker appends each library to a list. The watch loads an empty sentinel library and reads the
// sentinel's `next` link, which is null until something is loaded after it. A sentinel is never unloaded,
// since another thread may be reading it, so starting afresh takes the next of a few spares. After the last
// one the watch is never quiet, and has_news() asks the linker, under the linker's lock.
class LibraryWatch {
 public:
  bool is_quiet() const {
    return __atomic_load_n(link_.load(std::memory_order_acquire), __ATOMIC_RELAXED) == nullptr;
  }
  // False if nothing has been loaded since the last restart() that found nothing.
  bool has_news() const;

  // Calls look(), and watches for libraries that it may have missed unless it returns true.
  // One thread at a time may call this or stop().
  template <class Look>
  void restart(Look look) {
    const Mark mark = make_mark();
    if (look()) {
      link_ = &never_quiet_;
    } else {
      link_ = mark.link;
      loads_seen_ = mark.loads;
    }
  }
  void stop() { link_ = &always_quiet_; }

 private:
  struct Mark {
    link_map* const* link;
    std::uint64_t loads;
  };

  Mark make_mark();

  static link_map* const never_quiet_;
  static link_map* const always_quiet_;
  std::atomic<link_map* const*> link_ = &never_quiet_;
  std::atomic<std::uint64_t> loads_seen_ = 0;
  int sentinels_used_ = 0;
};

// Whether the process has a library whose file name starts with `prefix`.
bool is_library_loaded(std::string_view prefix);

}  // namespace skua::accelerator
