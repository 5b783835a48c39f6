// The LD_AUDIT library that swaps a program's MPI for Skua, whatever its RPATH says and however late it
// loads one. It runs in every process of a job, so it links to nothing: not even to the C library, of
// which the loader would map a second copy.

#include <link.h>

#include <climits>

#include "pmix/launcher/redirect.hpp"

namespace {

// What follows `prefix` in `text`, or null if `text` starts otherwise.
const char* after(const char* prefix, const char* text) {
  for (; *prefix != '\0'; ++prefix, ++text) {
    if (*prefix != *text) return nullptr;
  }
  return text;
}

const char* file_name(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') name = path + 1;
  }
  return name;
}

// Programs may overwrite their environment, so the list is copied, with a null after each path.
char paths[16 * PATH_MAX];

[[gnu::constructor]] void read_replacements(int /*count*/, char** /*arguments*/, char** environment) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* value = after(skua::launcher::redirect_variable, *environment);
    if (value == nullptr || *value != '=') continue;
    ++value;
    for (char* copy = paths; *value != '\0' && copy < paths + sizeof paths - 2; ++value, ++copy) {
      *copy = *value == ':' ? '\0' : *value;
    }
    return;
  }
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] unsigned la_version(unsigned /*loader_version*/) { return 1; }

[[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned stage) {
  for (char* path = paths; stage == LA_SER_ORIG && *path != '\0';) {
    const char* rest = after(file_name(path), file_name(name));
    if (rest != nullptr && *rest == '\0') return path;
    while (*path++ != '\0') {
    }
  }
  return const_cast<char*>(name);
}

}  // extern "C"
