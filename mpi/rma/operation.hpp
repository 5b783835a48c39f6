#pragma once

#include <cstring>

#include "mpi/datatype/buffer.hpp"
#include "mpi/datatype/kernels.hpp"
#include "mpi/rma/control.hpp"

namespace skua::rma {

// An address in the form that transports and other processes take.
inline std::uint64_t number_of(const std::byte* address) { return reinterpret_cast<std::uintptr_t>(address); }

// What is done to the packed bytes of a target. A put is a `replace` and a get a `no_op` that is not atomic.
struct Action {
  Operator op = Operator::no_op;
  bool is_atomic = false;
  Primitive primitive = Primitive::uint8;
  std::uint8_t primitive_size = 1;

  static Action atomic(Operator op, const Datatype& type) {
    return {op, true, type.primitive(), static_cast<std::uint8_t>(type.primitive_size())};
  }

  bool writes() const { return op != Operator::no_op; }
  // The most of `limit` bytes that are whole elements.
  std::size_t whole_elements(std::size_t limit) const { return limit - limit % primitive_size; }
};

// Any one-sided operation, apart from its target. The buffers that it does not use are empty.
struct Operation {
  // How much is moved at a time through a stage, and updated under the target's lock.
  static constexpr std::size_t piece_bytes = 64 * KiB;
  // The widest type that MPI_Compare_and_swap takes.
  static constexpr std::size_t widest_comparison = 16;

  Action action;
  std::size_t bytes = 0;
  Buffer origin;
  Buffer result;
  Buffer compare;

  bool fetches() const { return result.count != 0; }
  bool compares() const { return compare.count != 0; }
  // Of an operation whose buffers are dense.
  Operation part(std::size_t offset, std::size_t length) const {
    const auto part_of = [&](const Buffer& buffer) {
      return buffer.count == 0 ? buffer : Buffer::of_bytes(buffer.data() + offset, length, buffer.device);
    };
    return {action, length, part_of(origin), part_of(result), part_of(compare)};
  }
};

// memmove that stores a word just once, as a program expects that polls the word and then resets it.
inline void move_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == 8) {
    std::memmove(to, from, 8);
  } else if (bytes == 4) {
    std::memmove(to, from, 4);
  } else {
    std::memmove(to, from, bytes);
  }
}

inline Kernel kernel_of(Action action) {
  return host_kernels[static_cast<std::size_t>(action.op)][static_cast<std::size_t>(action.primitive)];
}

// target = origin op target.
inline void combine(Action action, const std::byte* origin, std::byte* target, std::size_t bytes) {
  if (action.op == Operator::replace) return move_bytes(target, origin, bytes);
  if (action.writes()) kernel_of(action)(origin, target, target, bytes);
}

// The packed form of a target that cannot be worked on in place.
class TargetMemory {
 public:
  virtual void read(std::size_t offset, std::span<std::byte> out) = 0;
  virtual void write(std::size_t offset, std::span<const std::byte> in) = 0;

 protected:
  ~TargetMemory() = default;
};

// These finish the operation. `updating` is the target rank's lock.
void carry_out(const Operation& operation, TargetMemory& target, SpinLock& updating);
void carry_out(const Operation& operation, const Buffer& target, SpinLock& updating);

}  // namespace skua::rma
