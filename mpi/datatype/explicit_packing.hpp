#pragma once

#include <string_view>

#include "mpi/datatype/buffer.hpp"

// MPI_Pack and its kin. `packed` is the whole of the program's packing buffer, in memory of any kind, and
// the result is the new position. Nothing is written if the data does not fit.
namespace skua {

Count packed_size(Count count, const Datatype& type);
Count pack_at(const Buffer& from, const void* packed, Count packed_bytes, Count position);
Count unpack_at(const Buffer& to, const void* packed, Count packed_bytes, Count position);

// Throws MPI_ERR_UNSUPPORTED_DATAREP for anything but "external32".
void check_external_representation(std::string_view name);
Count external32_size(Count count, const Datatype& type);
// Throws MPI_ERR_CONVERSION for a long or a wchar_t that external32's 4 or 2 bytes cannot hold.
Count pack_external32_at(const Buffer& from, const void* packed, Count packed_bytes, Count position);
Count unpack_external32_at(const Buffer& to, const void* packed, Count packed_bytes, Count position);

}  // namespace skua
