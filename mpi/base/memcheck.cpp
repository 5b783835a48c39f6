#include "mpi/base/memcheck.hpp"

#ifdef SKUA_HAS_MEMCHECK
#include <valgrind/memcheck.h>
#endif

namespace skua::memcheck {

#ifdef SKUA_HAS_MEMCHECK

namespace {

// Valgrind's other tools leave this request unanswered, and are to see the program as it really runs.
bool answers() {
  char probe = 0;
  char validity = 0;
  return VALGRIND_GET_VBITS(&probe, &validity, 1) == 1;
}

}  // namespace

const bool is_running = answers();

void mark_defined(const void* address, std::size_t bytes) { VALGRIND_MAKE_MEM_DEFINED(address, bytes); }
void mark_inaccessible(const void* address, std::size_t bytes) { VALGRIND_MAKE_MEM_NOACCESS(address, bytes); }
void require_defined(const void* address, std::size_t bytes) {
  VALGRIND_CHECK_MEM_IS_DEFINED(address, bytes);
}
void require_accessible(const void* address, std::size_t bytes) {
  VALGRIND_CHECK_MEM_IS_ADDRESSABLE(address, bytes);
}
Muted::Muted() { VALGRIND_DISABLE_ERROR_REPORTING; }
Muted::~Muted() { VALGRIND_ENABLE_ERROR_REPORTING; }

#else

const bool is_running = false;

void mark_defined(const void*, std::size_t) {}
void mark_inaccessible(const void*, std::size_t) {}
void require_defined(const void*, std::size_t) {}
void require_accessible(const void*, std::size_t) {}
Muted::Muted() = default;
Muted::~Muted() = default;

#endif

}  // namespace skua::memcheck
