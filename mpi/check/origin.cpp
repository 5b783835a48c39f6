#include "mpi/check/origin.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <cerrno>
#include <cstring>
#include <unordered_map>

#include "mpi/base/hash.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/runtime.hpp"

#ifdef SKUA_HAS_BACKTRACE
#include <backtrace.h>
#endif

namespace skua::check {
namespace {

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The loader has no name for the program itself.
std::string_view module_path(const char* name) { return *name != '\0' ? name : program_invocation_name; }

std::uint32_t module_hash(const char* name) { return static_cast<std::uint32_t>(mix(0, module_path(name))); }

struct Place {
  std::uint64_t offset = 0;
  std::uint32_t module = 0;
  // Whether it lies in one of MPI's own libraries, such as Fortran's.
  bool is_ours = false;
};

Place look_up(std::uintptr_t address) {
  Dl_info symbol{};
  link_map* module = nullptr;
  if (dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&module),
              RTLD_DL_LINKMAP) == 0)
    return {};
  const std::string_view file = last_part(module->l_name);
  const bool is_ours = file.starts_with("libmpi") || file.starts_with("libskua");
  return {address - module->l_addr, module_hash(module->l_name), is_ours};
}

Place place_of(std::uintptr_t address) {
  static constinit OptionalMutex mutex;
  static auto& known = *new std::unordered_map<std::uintptr_t, Place>;
  {
    const Guard guard(mutex);
    if (const auto found = known.find(address); found != known.end()) return found->second;
  }
  // The loader has a lock of its own, under which a library's constructor may be calling MPI.
  const Place place = look_up(address);
  const Guard guard(mutex);
  return known[address] = place;
}

Place first_place_outside() {
  Place place;
  const auto visit = [](_Unwind_Context* frame, void* result) {
    const Place found = *static_cast<Place*>(result) = place_of(_Unwind_GetIP(frame));
    return found.is_ours ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, &place);
  return place;
}

// Empty without debugging information.
std::string source_line([[maybe_unused]] std::uintptr_t address) {
  std::string text;
#ifdef SKUA_HAS_BACKTRACE
  const auto ignore = [](void*, const char*, int) {};
  const auto take = [](void* result, std::uintptr_t, const char* file, int line, const char*) {
    if (file != nullptr) *static_cast<std::string*>(result) = concat(last_part(file), ':', line);
    return 1;
  };
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  backtrace_pcinfo(state, address, take, ignore, &text);
#endif
  return text;
}

}  // namespace

Origin Origin::of(const UserCall& call) {
  Place place = place_of(reinterpret_cast<std::uintptr_t>(call.caller));
  if (place.is_ours) place = first_place_outside();
  // The call lies just before its return address.
  Origin origin{{}, place.offset - 1, place.module, runtime::self()};
  std::string_view(call.name).copy(origin.name.data(), origin.name.size() - 1);
  return origin;
}

std::string_view Origin::function() const {
  const std::string_view whole = name.data();
  return whole.ends_with("_c") ? whole.substr(0, whole.size() - 2) : whole;
}

std::string Origin::describe() const {
  struct Search {
    std::uint32_t module;
    const char* name = nullptr;
    std::uintptr_t base = 0;
  } search{module};
  const auto visit = [](dl_phdr_info* loaded, std::size_t, void* state) {
    auto& wanted = *static_cast<Search*>(state);
    if (module_hash(loaded->dlpi_name) != wanted.module) return 0;
    wanted = {wanted.module, loaded->dlpi_name, loaded->dlpi_addr};
    return 1;
  };
  // A rank that runs another program has places that this one cannot name.
  if (dl_iterate_phdr(visit, &search) == 0) return name.data();
  std::string place = source_line(search.base + offset);
  if (place.empty())
    place = concat(last_part(module_path(search.name)), '+', reinterpret_cast<const void*>(offset));
  return concat(name.data(), " at ", place);
}

}  // namespace skua::check
