#include "mpi/rma/operation.hpp"

#include <algorithm>
#include <array>

#include "mpi/base/scratch.hpp"

namespace skua::rma {
namespace {

class LocalMemory final : public TargetMemory {
 public:
  explicit LocalMemory(const Buffer& buffer) : buffer_(buffer) {}

  void read(std::size_t offset, std::span<std::byte> out) override { pack(buffer_, offset, out); }
  void write(std::size_t offset, std::span<const std::byte> in) override { unpack(buffer_, offset, in); }

 private:
  const Buffer& buffer_;
};

template <class Visit>
void for_each_piece(const Operation& operation, Visit visit) {
  const std::size_t piece = operation.action.whole_elements(Operation::piece_bytes);
  for (std::size_t offset = 0; offset < operation.bytes; offset += piece) {
    visit(offset, std::min(piece, operation.bytes - offset));
  }
}

// True if the origin's and the result's bytes can be used where they are.
bool needs_no_stage(const Operation& operation) {
  const bool in_place = operation.fetches() && operation.origin.address == operation.result.address;
  return operation.origin.is_plain() && operation.result.is_plain() && !operation.compares() && !in_place;
}

bool matches(const Buffer& compare, std::span<const std::byte> found) {
  std::array<std::byte, Operation::widest_comparison> expected{};
  pack(compare, 0, {expected.data(), found.size()});
  return std::memcmp(expected.data(), found.data(), found.size()) == 0;
}

// `operand` is used up. `found` gets what the target held, if that is needed.
void exchange(const Operation& operation, TargetMemory& target, std::size_t offset,
              std::span<std::byte> operand, std::span<std::byte> found) {
  const Action action = operation.action;
  if (operation.fetches() || action.op != Operator::replace) target.read(offset, found);
  if (!action.writes() || (operation.compares() && !matches(operation.compare, found))) return;
  if (action.op != Operator::replace) {
    kernel_of(action)(operand.data(), found.data(), operand.data(), found.size());
  }
  target.write(offset, operand);
}

}  // namespace

void carry_out(const Operation& operation, TargetMemory& target, SpinLock& updating) {
  if (!operation.action.is_atomic && needs_no_stage(operation)) {
    if (operation.fetches()) return target.read(0, {operation.result.data(), operation.bytes});
    return target.write(0, {operation.origin.data(), operation.bytes});
  }
  const Scratch operands(std::min(operation.bytes, Operation::piece_bytes));
  const Scratch findings(operands.size());
  for_each_piece(operation, [&](std::size_t offset, std::size_t bytes) {
    const std::span operand = operands.span().first(bytes);
    const std::span found = findings.span().first(bytes);
    if (operation.action.writes()) pack(operation.origin, offset, operand);
    if (operation.action.is_atomic) {
      const SpinLock::Held held(updating);
      exchange(operation, target, offset, operand, found);
    } else {
      exchange(operation, target, offset, operand, found);
    }
    if (operation.fetches()) unpack(operation.result, offset, found);
  });
}

void carry_out(const Operation& operation, const Buffer& target, SpinLock& updating) {
  if (!operation.action.is_atomic) {
    if (operation.fetches()) return copy(target, operation.result, operation.bytes);
    return copy(operation.origin, target, operation.bytes);
  }
  if (!target.is_plain() || !needs_no_stage(operation)) {
    LocalMemory memory(target);
    return carry_out(operation, memory, updating);
  }
  for_each_piece(operation, [&](std::size_t offset, std::size_t bytes) {
    const auto at_offset = [&](const Buffer& buffer) {
      return Buffer::displace(buffer.data(), static_cast<Displacement>(offset));
    };
    const SpinLock::Held held(updating);
    if (operation.fetches()) move_bytes(at_offset(operation.result), at_offset(target), bytes);
    combine(operation.action, at_offset(operation.origin), at_offset(target), bytes);
  });
}

}  // namespace skua::rma
