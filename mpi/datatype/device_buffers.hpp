#pragma once

#include "mpi/datatype/buffer.hpp"
#include "mpi/datatype/reducer.hpp"

// The work of buffer.hpp and reducer.hpp where a buffer is in device memory. All of it is complete on return.
namespace skua {

// A transfer costs some microseconds whatever its size, so what passes through the host goes in large steps.
inline constexpr std::size_t device_staging_bytes = MiB;

void pack_from_device(const Buffer& from, std::size_t offset, std::span<std::byte> out);
void unpack_to_device(const Buffer& to, std::size_t offset, std::span<const std::byte> in);
void copy_with_device(const Buffer& from, const Buffer& to, std::size_t bytes);

// Whether a reduction kernel can take this buffer as an operand.
bool suits_reduction_kernel(const Buffer& buffer, const Reducer& reducer);

// inout = in op inout. Returns false, having done nothing, unless one kernel can take both buffers.
bool reduce_on_device(const Buffer& in, const Buffer& inout, const Reducer& reducer);

}  // namespace skua
