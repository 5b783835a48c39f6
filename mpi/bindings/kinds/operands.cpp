#include "mpi/bindings/kinds/operands.hpp"

namespace skua::bindings {

Count BlocksOperand::count(int rank) const {
  if (!counts.is_given()) return kind::ElementCount::read(common.count);
  const Count value = counts[rank];
  if (value < 0)
    fail(ErrorClass::count, counts.name(), '[', rank, "] is ", value, ", but must not be negative");
  return value;
}

[[gnu::flatten]] coll::Blocks BlocksOperand::listed_blocks(int ranks) const {
  const bool has_types = types.name != nullptr;
  auto* const base = static_cast<std::byte*>(const_cast<void*>(common.address.value));
  std::vector<Buffer> listed(ranks);
  const Buffer* located = nullptr;
  for (int rank = 0; rank < ranks; ++rank) {
    const Count elements = count(rank);
    if (has_types && elements == 0) continue;
    const Argument<MPI_Datatype> handle =
        has_types ? Argument{non_null(types)[rank], types.name} : common.type;
    const Datatype& type = kind::CommittedType::read(handle, elements);
    check_count({elements, counts.name()}, type);
    Displacement offset = 0;
    if (__builtin_mul_overflow(displacements[rank], has_types ? 1 : type.extent(), &offset)) {
      fail(ErrorClass::arg, displacements.name(), '[', rank, "] is ", displacements[rank],
           ", beyond 2^63 bytes");
    }
    // With MPI_BOTTOM, the displacement may be the address.
    if (base != nullptr || offset == 0 || !has_types) check_address(common.address, elements, type);
    std::byte* const address = Buffer::displace(base, offset);
    // The blocks of a v form are one array, so one of them tells the kind of memory.
    listed[rank] =
        located ? Buffer{address, elements, &type, located->device} : Buffer::of(address, elements, type);
    if (!has_types && elements != 0) located = &listed[rank];
  }
  return coll::Blocks(std::move(listed));
}

}  // namespace skua::bindings
