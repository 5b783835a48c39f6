#include <cstring>

#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::algorithms {

// After the round with distance d, `window` covers the 2d ranks up to and including this one.
Task doubling_scan(const Call& call, const Reduction& reduction, bool inclusive) {
  Messages messages(call);
  messages.expect_whole_messages();
  const std::size_t bytes = reduction.bytes;
  // What comes first can go straight to the output, unless that is still needed as the input.
  const bool has_spare_output = reduction.out != reduction.in;
  const Scratch spare = call.rank >= (has_spare_output ? 2 : 1) ? Scratch(bytes) : Scratch();
  const bool widens_window = !inclusive && call.rank >= 1 && call.rank + 2 < call.size;
  const Scratch own_window = widens_window ? Scratch(bytes) : Scratch();
  std::byte* next_window = inclusive ? reduction.out : own_window.data();
  const std::byte* window = reduction.in;

  for (int distance = 1; distance < call.size; distance *= 2) {
    const bool receives = call.rank >= distance;
    if (call.rank + distance < call.size)
      messages.send(Buffer::of_bytes(window, bytes), call.rank + distance);
    std::byte* incoming = distance == 1 && has_spare_output ? reduction.out : spare.data();
    if (receives) messages.receive_last(Buffer::of_bytes(incoming, bytes), call.rank - distance);
    co_await messages.done();
    if (!receives) continue;
    if (inclusive || call.rank + 2 * distance < call.size) {
      reduction.reducer.combine(incoming, window, next_window, bytes);
      window = next_window;
    }
    if (inclusive) continue;
    if (distance > 1) {
      reduction.reducer.combine(incoming, reduction.out, reduction.out, bytes);
    } else if (incoming != reduction.out) {
      copy_bytes(reduction.out, incoming, bytes);
    }
  }
  if (inclusive && window != reduction.out) copy_bytes(reduction.out, window, bytes);
}

}  // namespace skua::coll::algorithms
