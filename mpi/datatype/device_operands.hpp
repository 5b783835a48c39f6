#pragma once

#include <optional>

#include "accelerator/device.hpp"
#include "mpi/datatype/reducer.hpp"

// The work of reducer.hpp where buffers are in device memory. All of it is complete on return.
namespace skua {

bool has_reduction_kernel(const Reducer& reducer);

// A device buffer as a reduction kernel needs it: dense and aligned. Any other has scratch memory stand in.
class KernelOperand {
 public:
  KernelOperand(const Buffer& buffer, const Reducer& reducer);

  // Has scratch memory stand in, whatever the buffer is like.
  void use_scratch();
  // Null if the device has no room.
  std::byte* data() const { return scratch_ ? scratch_->address() : buffer_.data(); }
  const Buffer& buffer() const { return buffer_; }

  // These copy between the buffer and what stands in for it.
  void load() const;
  void store() const;

 private:
  Buffer packed() const { return Buffer::of_bytes(data(), buffer_.bytes(), buffer_.device); }

  Buffer buffer_;
  std::optional<accelerator::DeviceScratch> scratch_;
};

// inout = in op inout. Returns false, having done nothing, unless one kernel can take both buffers.
bool reduce_on_device(const Buffer& in, const Buffer& inout, const Reducer& reducer);

}  // namespace skua
