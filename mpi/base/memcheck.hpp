#pragma once

#include <cstddef>

// Requests to Valgrind's Memcheck. They do nothing outside it, or in a build that lacks its header.
namespace skua::memcheck {

[[gnu::visibility("hidden")]] extern const bool is_running;

// Makes memory accessible too.
void mark_defined(const void* address, std::size_t bytes);
void mark_inaccessible(const void* address, std::size_t bytes);
// These have Memcheck report an error here, unless the memory is as they say.
void require_defined(const void* address, std::size_t bytes);
void require_accessible(const void* address, std::size_t bytes);

// Memcheck reports no error of this thread while one of these lives.
class [[nodiscard]] Muted {
 public:
  Muted();
  ~Muted();
  Muted(const Muted&) = delete;
  Muted& operator=(const Muted&) = delete;
};

}  // namespace skua::memcheck
