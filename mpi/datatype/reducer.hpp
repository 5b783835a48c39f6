#pragma once

#include "mpi/datatype/buffer.hpp"
#include "mpi/datatype/kernels.hpp"
#include "mpi/datatype/op.hpp"

namespace skua {

// An operation bound to a datatype. It works on the packed form in host memory, so that algorithms
// never see a layout. It owns neither the operation nor the type.
class Reducer {
 public:
  // Throws MPI_ERR_OP if the operation is not defined for the type.
  Reducer(const Op& op, const Datatype& type)
      : op_(&op),
        type_(&type),
        kernel_(
            host_kernels[static_cast<std::size_t>(op.kind())][static_cast<std::size_t>(type.primitive())]) {
    if (!type.supports(op.kind())) [[unlikely]]
      refuse(op, type);
  }

  const Op& op() const { return *op_; }
  const Datatype& type() const { return *type_; }

  // The smallest number of packed bytes that can be reduced on its own: the predefined element for a
  // predefined operation, a whole element of the type for the program's own. Never 0.
  std::size_t unit() const {
    return kernel_ != nullptr || type_->size() == 0 ? type_->primitive_size() : type_->size();
  }

  // out[i] = left[i] op right[i] over `bytes`, a multiple of unit(). `left` comes from the lower ranks.
  // `out` may be either operand. No alignment is needed, and the bits of a result depend on the two
  // operands alone, never on length, position or CPU.
  void combine(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) const {
    if (kernel_ != nullptr) [[likely]] {
      kernel_(left, right, out, bytes);
    } else {
      combine_by_function(left, right, out, bytes);
    }
  }

 private:
  [[noreturn]] static void refuse(const Op& op, const Datatype& type);
  void combine_by_function(const std::byte* left, const std::byte* right, std::byte* out,
                           std::size_t bytes) const;

  const Op* op_;
  const Datatype* type_;
  // Null for the program's own operation.
  Kernel kernel_;
};

// inout = in op inout, for any layout and memory kind.
void reduce_local(const Buffer& in, const Buffer& inout, const Op& op);

}  // namespace skua
