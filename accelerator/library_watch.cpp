#include "accelerator/library_watch.hpp"

#include <dlfcn.h>
#include <link.h>

#include "mpi/base/install.hpp"
#include "mpi/base/text.hpp"

namespace skua::accelerator {
namespace {

link_map placeholder;

std::uint64_t count_loads() {
  std::uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* result) {
        *static_cast<std::uint64_t*>(result) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

link_map* load_sentinel(int number) {
  const std::string path = concat(install_prefix(), "/lib/skua/sentinels/", number, ".so");
  link_map* sentinel = nullptr;
  if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) dlinfo(handle, RTLD_DI_LINKMAP, &sentinel);
  return sentinel;
}

}  // namespace

link_map* const LibraryWatch::never_quiet_ = &placeholder;
link_map* const LibraryWatch::always_quiet_ = nullptr;

bool LibraryWatch::has_news() const { return count_loads() != loads_seen_; }

LibraryWatch::Mark LibraryWatch::make_mark() {
  const link_map* sentinel = sentinels_used_ < SKUA_SENTINELS ? load_sentinel(++sentinels_used_) : nullptr;
  return {sentinel != nullptr ? &sentinel->l_next : &never_quiet_, count_loads()};
}

bool is_library_loaded(std::string_view prefix) {
  const auto matches = [](dl_phdr_info* library, std::size_t, void* wanted) -> int {
    const std::string_view path = library->dlpi_name;
    return path.substr(path.rfind('/') + 1).starts_with(*static_cast<std::string_view*>(wanted));
  };
  return dl_iterate_phdr(matches, &prefix) != 0;
}

}  // namespace skua::accelerator
