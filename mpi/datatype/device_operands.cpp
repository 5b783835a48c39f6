#include "mpi/datatype/device_operands.hpp"

#include "accelerator/queue.hpp"

namespace skua {

bool has_reduction_kernel(const Reducer& reducer) {
  return reducer.op().kind() != Operator::none && !is_host_only(reducer.type().primitive());
}

KernelOperand::KernelOperand(const Buffer& buffer, const Reducer& reducer) : buffer_(buffer) {
  if (!buffer.is_dense() || !accelerator::is_aligned_operand(buffer.data(), reducer.unit())) use_scratch();
}

void KernelOperand::use_scratch() {
  if (!scratch_) scratch_.emplace(*buffer_.device, buffer_.bytes());
}

void KernelOperand::load() const {
  if (scratch_) copy(buffer_, packed(), buffer_.bytes());
}

void KernelOperand::store() const {
  if (scratch_) copy(packed(), buffer_, buffer_.bytes());
}

bool reduce_on_device(const Buffer& in, const Buffer& inout, const Reducer& reducer) {
  if (in.device == nullptr || in.device != inout.device || !has_reduction_kernel(reducer)) return false;
  const KernelOperand left(in, reducer);
  const KernelOperand right(inout, reducer);
  if (left.data() == nullptr || right.data() == nullptr) return false;
  left.load();
  right.load();
  {
    accelerator::Queue queue(*inout.device);
    queue.reduce({.op = reducer.op().kind(),
                  .primitive = reducer.type().primitive(),
                  .bytes = inout.bytes(),
                  .input_count = 2,
                  .output_count = 1,
                  .inputs = {left.data(), right.data()},
                  .outputs = {right.data()},
                  .merges = {0, 1}});
    queue.wait();
  }
  right.store();
  return true;
}

}  // namespace skua
