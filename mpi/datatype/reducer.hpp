#pragma once

#include "mpi/datatype/buffer.hpp"
#include "mpi/datatype/op.hpp"

namespace skua {

// An operation bound to a datatype. It works on the packed form in host memory, so that algorithms
// never see a layout. It owns neither the operation nor the type.
class Reducer {
 public:
  // Throws MPI_ERR_OP if the operation is not defined for the type.
  Reducer(const Op& op, const Datatype& type);

  const Op& op() const;
  const Datatype& type() const;

  // The smallest number of packed bytes that can be reduced on its own: the predefined element for a
  // predefined operation, a whole element of the type for the program's own.
  std::size_t unit() const;

  // out[i] = left[i] op right[i] over `bytes`, a multiple of unit(). `left` comes from the lower ranks.
  // `out` may be either operand. No alignment is needed, and the bits of a result depend on the two
  // operands alone, never on length, position or CPU.
  void combine(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) const;
};

// inout = in op inout, for any layout and memory kind.
void reduce_local(const Buffer& in, const Buffer& inout, const Op& op);

}  // namespace skua
