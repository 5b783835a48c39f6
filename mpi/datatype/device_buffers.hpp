#pragma once

#include "mpi/datatype/buffer.hpp"

// The work of buffer.hpp where a buffer is in device memory. All of it is complete on return.
namespace skua {

// A transfer costs some microseconds whatever its size, so what passes through the host goes in large steps.
inline constexpr std::size_t device_staging_bytes = MiB;

void pack_from_device(const Buffer& from, std::size_t offset, std::span<std::byte> out);
void unpack_to_device(const Buffer& to, std::size_t offset, std::span<const std::byte> in);
void copy_with_device(const Buffer& from, const Buffer& to, std::size_t bytes);

// Many small dense buffers, to or from one stretch of host memory, with one wait for each device.
void pack_all_from_device(std::span<const Buffer> from, std::byte* out);
void unpack_all_to_device(std::span<const Buffer> to, const std::byte* in);

}  // namespace skua
