#include "mpi/rma/record.hpp"

#include "mpi/base/copy_bytes.hpp"
#include "mpi/base/copy_past_cache.hpp"

namespace skua::rma {

Operation Record::operation() {
  const auto part = [&](bool present, std::byte* place) {
    return Buffer::of_bytes(place, present ? bytes : 0);
  };
  return {action, bytes, part(action.writes(), data()), part(result != nullptr, fetched()),
          part(compares, data() + bytes)};
}

void Record::serve(SpinLock& updating) {
  if (action.is_atomic) return carry_out(operation(), Buffer::of_bytes(target, bytes), updating);
  if (!action.writes()) return copy_to_shared(fetched(), target, bytes);
  (goes_past_cache ? copy_past_cache : move_bytes)(target, data(), bytes);
}

void Record::deliver() {
  if (result != nullptr) (goes_past_cache ? copy_past_cache : move_bytes)(result, fetched(), bytes);
}

}  // namespace skua::rma
