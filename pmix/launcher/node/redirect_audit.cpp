// The LD_AUDIT library that swaps a program's MPI for Skua, whatever its RPATH says and however late it
// loads one. It runs in every process of a job, so it links to nothing: not even to the C library, of
// which the loader would map a second copy.

#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>

#include <climits>

#include "pmix/launcher/node/redirect.hpp"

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

// Takes a library's full name too, as libmpi.so.40.30.4 is libmpi.so.40's.
char* replacement_for(const char* name) {
  for (char* path = paths; *path != '\0';) {
    const char* rest = after(file_name(path), file_name(name));
    if (rest != nullptr && (*rest == '\0' || *rest == '.')) return path;
    while (*path++ != '\0') {
    }
  }
  return nullptr;
}

long read_link(const char* path, char* target, long room) {
#if defined(__x86_64__)
  long result = SYS_readlink;
  asm volatile("syscall" : "+a"(result) : "D"(path), "S"(target), "d"(room) : "rcx", "r11", "memory");
  return result;
#elif defined(__aarch64__)
  register long result asm("x0") = AT_FDCWD;
  register const char* second asm("x1") = path;
  register char* third asm("x2") = target;
  register long fourth asm("x3") = room;
  register long number asm("x8") = SYS_readlinkat;
  asm volatile("svc 0" : "+r"(result) : "r"(second), "r"(third), "r"(fourth), "r"(number) : "memory");
  return result;
#else
  return -1;
#endif
}

// Scripts load plain libmpi.so, and only where that link leads tells which MPI it is.
char* replacement_behind_link(const char* link) {
  constexpr int most_links = 8;
  // The loader's lock guards these.
  static char path[2 * PATH_MAX];
  static char target[PATH_MAX];
  long length = read_link(link, target, sizeof target);
  if (length <= 0) return nullptr;
  for (char* copy = path; (*copy++ = *link++) != '\0';) {
  }
  for (int step = 0; step < most_links && length > 0; ++step) {
    // A link that could be read has a name shorter than PATH_MAX.
    char* name = target[0] == '/' ? path : const_cast<char*>(file_name(path));
    for (long position = 0; position < length; ++position) name[position] = target[position];
    name[length] = '\0';
    if (char* replacement = replacement_for(path)) return replacement;
    length = read_link(path, target, sizeof target);
  }
  return nullptr;
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] unsigned la_version(unsigned /*loader_version*/) { return 1; }

[[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned stage) {
  char* replacement = stage == LA_SER_ORIG ? replacement_for(name) : nullptr;
  if (replacement == nullptr && file_name(name) != name && after("libmpi", file_name(name)) != nullptr) {
    replacement = replacement_behind_link(name);
  }
  return replacement != nullptr ? replacement : const_cast<char*>(name);
}

}  // extern "C"
