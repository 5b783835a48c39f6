#include "mpi/base/symbols.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>

#include "mpi/base/text.hpp"

#ifdef SKUA_HAS_BACKTRACE
#include <backtrace.h>
#endif

namespace skua {
namespace {

std::string_view view_of(const char* text) { return text != nullptr ? text : ""; }
std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

[[maybe_unused]] void ignore_error(void* /*context*/, const char* /*message*/, int /*number*/) {}

// Stops once `visit` returns true.
template <class Visit>
void for_each_module(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* loaded, std::size_t,
                     void* call) { return (*static_cast<Visit*>(call))(*loaded) ? 1 : 0; },
                  &visit);
}

}  // namespace

void CallStack::capture(bool from_signal) {
  struct Walk {
    CallStack& stack;
    bool is_skipping;
  } walk{*this, from_signal};
  const auto visit = [](_Unwind_Context* frame, void* context) {
    auto& [stack, is_skipping] = *static_cast<Walk*>(context);
    int was_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (was_interrupted != 0) {
      is_skipping = false;
      stack.addresses[stack.depth++] = address;
    } else if (!is_skipping && address != 0) {
      // The call lies just before its return address.
      stack.addresses[stack.depth++] = address - 1;
    }
    return stack.depth < std::size(stack.addresses) ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, &walk);
}

Module Module::of(std::uintptr_t address) {
  Module module;
  for_each_module([&](const dl_phdr_info& loaded) {
    for (const auto& segment : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
      if (segment.p_type == PT_LOAD && address - loaded.dlpi_addr - segment.p_vaddr < segment.p_memsz)
        module = {loaded.dlpi_name, loaded.dlpi_addr};
    }
    return module.loaded_as != nullptr;
  });
  return module;
}

std::vector<Module> Module::all() {
  std::vector<Module> modules;
  for_each_module([&](const dl_phdr_info& loaded) {
    modules.push_back({loaded.dlpi_name, loaded.dlpi_addr});
    return false;
  });
  return modules;
}

std::string_view Module::name() const {
  return loaded_as == nullptr ? "" : last_part(*loaded_as != '\0' ? loaded_as : program_invocation_name);
}

std::string Module::path() const {
  if (loaded_as == nullptr || *loaded_as != '\0') return std::string(view_of(loaded_as));
  char program[PATH_MAX] = {};
  return readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? program : program_invocation_name;
}

bool Module::is_part_of_mpi() const {
  const std::string_view library = last_part(view_of(loaded_as));
  return library.starts_with("libmpi") || library.starts_with("libskua") || library.starts_with("liboshmem");
}

std::string place_in(std::string_view module_path, std::uintptr_t offset) {
  return concat(last_part(module_path), '+', reinterpret_cast<const void*>(offset));
}

std::string_view exported_name_at(std::uintptr_t address) {
  Dl_info symbol{};
  return dladdr(reinterpret_cast<void*>(address), &symbol) != 0 ? view_of(symbol.dli_sname) : "";
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : symbol;
}

Symbols::Symbols() {
#ifdef SKUA_HAS_BACKTRACE
  state_ = backtrace_create_state(nullptr, 1, ignore_error, nullptr);
#endif
}

const Symbols& Symbols::shared() {
  static const Symbols symbols;
  return symbols;
}

std::span<Symbols::Frame> Symbols::frames_at(std::uintptr_t address, std::span<Frame> room) const {
  room[0] = {};
  std::span<Frame> rest = room;
#ifdef SKUA_HAS_BACKTRACE
  const auto take = [](void* context, std::uintptr_t, const char* file, int line, const char* function) {
    auto& left = *static_cast<std::span<Frame>*>(context);
    left[0] = {view_of(function), last_part(view_of(file)), line};
    left = left.subspan(1);
    return left.empty() ? 1 : 0;
  };
  if (state_ != nullptr) backtrace_pcinfo(state_, address, take, ignore_error, &rest);
#endif
  if (room[0].function.empty()) room[0].function = symbol_at(address);
  return room.first(std::max<std::size_t>(room.size() - rest.size(), 1));
}

std::string_view Symbols::symbol_at(std::uintptr_t address) const {
  const char* name = nullptr;
#ifdef SKUA_HAS_BACKTRACE
  const auto take = [](void* context, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    *static_cast<const char**>(context) = symbol;
  };
  if (state_ != nullptr) backtrace_syminfo(state_, address, take, ignore_error, &name);
#endif
  return name != nullptr ? name : exported_name_at(address);
}

std::string Symbols::place_of(std::uintptr_t address) const {
  Frame frame;
  frames_at(address, {&frame, 1});
  if (!frame.file.empty()) return concat(frame.file, ':', frame.line);
  const Module module = Module::of(address);
  return place_in(module.name(), address - module.base);
}

}  // namespace skua
