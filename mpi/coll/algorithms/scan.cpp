#include <cstring>

#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::algorithms {

// After the round with distance d, `window` covers the 2d ranks up to and including this one.
Task doubling_scan(const Call& call, const Reduction& reduction, bool inclusive) {
  Messages messages(call);
  messages.expect_whole_messages();
  const std::size_t bytes = reduction.bytes;
  const Scratch incoming(bytes);
  const Scratch own_window(inclusive ? 0 : bytes);
  std::byte* next_window = inclusive ? reduction.out : own_window.data();
  const std::byte* window = reduction.in;

  for (int distance = 1; distance < call.size; distance *= 2) {
    const bool receives = call.rank >= distance;
    if (call.rank + distance < call.size)
      messages.send(Buffer::of_bytes(window, bytes), call.rank + distance);
    if (receives) messages.receive(Buffer::of_bytes(incoming.data(), bytes), call.rank - distance);
    co_await messages.done();
    if (!receives) continue;
    if (inclusive || call.rank + 2 * distance < call.size) {
      reduction.reducer.combine(incoming.data(), window, next_window, bytes);
      window = next_window;
    }
    if (inclusive) continue;
    if (distance == 1) {
      std::memcpy(reduction.out, incoming.data(), bytes);
    } else {
      reduction.reducer.combine(incoming.data(), reduction.out, reduction.out, bytes);
    }
  }
  if (inclusive && window != reduction.out) std::memcpy(reduction.out, window, bytes);
}

}  // namespace skua::coll::algorithms
