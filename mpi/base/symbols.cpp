#include "mpi/base/symbols.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <cerrno>

#include "mpi/base/text.hpp"

#ifdef SKUA_HAS_BACKTRACE
#include <backtrace.h>
#endif

namespace skua {
namespace {

std::string_view view_of(const char* text) { return text != nullptr ? text : ""; }
std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

[[maybe_unused]] void ignore_error(void* /*context*/, const char* /*message*/, int /*number*/) {}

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
  Dl_info symbol{};
  link_map* loaded = nullptr;
  if (dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&loaded),
              RTLD_DL_LINKMAP) == 0)
    return {.offset = address};
  // The loader has no name for the program itself.
  const char* path = *loaded->l_name != '\0' ? loaded->l_name : program_invocation_name;
  return {last_part(path), address - loaded->l_addr, symbol.dli_sname};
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
  return view_of(name != nullptr ? name : Module::of(address).exported);
}

std::string Symbols::place_of(std::uintptr_t address) const {
  Frame frame;
  frames_at(address, {&frame, 1});
  if (!frame.file.empty()) return concat(frame.file, ':', frame.line);
  const Module module = Module::of(address);
  return concat(module.name, '+', reinterpret_cast<const void*>(module.offset));
}

}  // namespace skua
