#include "shmem/engine/settings.hpp"

#include <charconv>
#include <cmath>
#include <cstdio>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/units.hpp"
#include "shmem/types.h"

namespace skua::shmem {
namespace {

// SMA_ is the deprecated prefix.
bool is_set(const std::string& name) {
  return environment_value("SHMEM_" + name) || environment_value("SMA_" + name);
}

// A number such as 20, 3.1 or .5, and then perhaps a unit, of which only the first letter counts.
std::size_t parse_size(const char* variable, const std::string& value) {
  const std::string text = lower_case(trim(value));
  double number = -1;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string_view unit = trim(rest);
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit.front());
  const double bytes =
      power == std::string_view::npos ? -1 : std::ldexp(number, 10 * static_cast<int>(power));
  if (bytes >= 0 && bytes <= 0x1p46) return static_cast<std::size_t>(std::ceil(bytes));
  fail(ErrorClass::arg, variable, " is '", value,
       "', but must be a size from 0 to 64T, such as 512M or 1.5G");
}

std::size_t requested_heap_bytes() {
  // The last is Open MPI's.
  for (const char* variable : {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE"}) {
    if (const auto value = environment_value(variable)) return parse_size(variable, *value);
  }
  return 512 * MiB;
}

}  // namespace

Settings::Settings()
    : heap_bytes(requested_heap_bytes()),
      shows_version(is_set("VERSION")),
      shows_info(is_set("INFO")),
      shows_layout(is_set("DEBUG")) {}

void Settings::announce() const {
  std::string text;
  if (shows_version || shows_info) {
    text = concat(SHMEM_VENDOR_STRING " ", skua_version(), ", OpenSHMEM ", SHMEM_MAJOR_VERSION, '.',
                  SHMEM_MINOR_VERSION, '\n');
  }
  if (shows_info) {
    text += concat("SHMEM_SYMMETRIC_SIZE  The size of each PE's heap, now ", heap_bytes, " bytes\n",
                   "SHMEM_VERSION         If set, print the library's version\n"
                   "SHMEM_INFO            If set, print this text\n"
                   "SHMEM_DEBUG           If set, print each PE's symmetric regions\n");
  }
  std::fputs(text.c_str(), stdout);
}

}  // namespace skua::shmem
