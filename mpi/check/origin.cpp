#include "mpi/check/origin.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <cerrno>
#include <cstring>
#include <unordered_map>

#include "mpi/base/hash.hpp"
#include "mpi/base/symbols.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/runtime.hpp"

namespace skua::check {
namespace {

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
  return {address - module->l_addr, module_hash(module->l_name), Module::of(address).is_part_of_mpi()};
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
    std::uintptr_t base = 0;
  } search{module};
  const auto visit = [](dl_phdr_info* loaded, std::size_t, void* state) {
    auto& wanted = *static_cast<Search*>(state);
    if (module_hash(loaded->dlpi_name) != wanted.module) return 0;
    wanted = {wanted.module, loaded->dlpi_addr};
    return 1;
  };
  // A rank that runs another program has places that this one cannot name.
  if (dl_iterate_phdr(visit, &search) == 0) return name.data();
  return concat(name.data(), " at ", Symbols::shared().place_of(search.base + offset));
}

}  // namespace skua::check
