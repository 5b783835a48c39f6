#include "mpi/check/origin.hpp"

#include <unwind.h>

#include <map>

#include "mpi/base/hash.hpp"
#include "mpi/base/symbols.hpp"
#include "mpi/check/operation.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/runtime.hpp"

namespace skua::check {
namespace {

std::uint32_t hash_of(const std::string& module) { return static_cast<std::uint32_t>(mix(0, module)); }

// A function's name and a return address.
using Key = std::pair<const char*, std::uintptr_t>;

struct Frame {
  Key key;
  // Whether it lies in one of MPI's own libraries, such as Fortran's.
  bool is_ours;
  Site site;
};

Frame look_up(Key key) {
  const auto [function, address] = key;
  const Module module = Module::of(address);
  Frame frame{key, module.is_part_of_mpi(), {.module = module.path()}};
  Origin& origin = frame.site.origin;
  // The call lies just before its return address.
  origin = {{}, address - 1 - module.base, hash_of(frame.site.module), runtime::self()};
  std::string_view(function).copy(origin.name.data(), origin.name.size() - 1);
  return frame;
}

[[gnu::noinline]] const Frame& keep_frame(Key key) {
  static constinit OptionalMutex mutex;
  static auto& known = *new std::map<Key, Frame>;
  {
    const Guard guard(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  // The loader has a lock of its own, under which a library's constructor may be calling MPI.
  Frame frame = look_up(key);
  const Guard guard(mutex);
  return known.try_emplace(key, std::move(frame)).first->second;
}

const Frame& frame_at(Key key) {
  static constinit std::array<std::atomic<const Frame*>, 512> recent{};
  std::atomic<const Frame*>& slot = recent[key.second / 4 % recent.size()];
  const Frame* frame = slot.load(std::memory_order_acquire);
  if (frame == nullptr || frame->key != key) slot.store(frame = &keep_frame(key), std::memory_order_release);
  return *frame;
}

// The outermost one if all are ours.
[[gnu::noinline]] const Frame& first_frame_outside(const Frame* frame) {
  const auto visit = [](_Unwind_Context* context, void* state) {
    const Frame*& found = *static_cast<const Frame**>(state);
    found = &frame_at({found->key.first, _Unwind_GetIP(context)});
    return found->is_ours ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, static_cast<void*>(&frame));
  return *frame;
}

}  // namespace

const Site& Site::of(UserCall& call) {
  const Frame& caller = frame_at({call.name, reinterpret_cast<std::uintptr_t>(call.caller)});
  if (!caller.is_ours) return caller.site;
  const Site*& found = CheckedCall::of(call).site;
  if (found == nullptr) found = &first_frame_outside(&caller).site;
  return *found;
}

[[gnu::flatten]] const Origin& Origin::of(UserCall& call) { return Site::of(call).origin; }

std::string_view Origin::function() const {
  const std::string_view whole = name.data();
  return whole.ends_with("_c") ? whole.substr(0, whole.size() - 2) : whole;
}

std::string Origin::describe() const {
  for (const Module& loaded : Module::all()) {
    if (hash_of(loaded.path()) == module)
      return concat(name.data(), " at ", Symbols::shared().place_of(loaded.base + offset));
  }
  // A rank that runs another program has places that this one cannot name.
  return name.data();
}

}  // namespace skua::check
