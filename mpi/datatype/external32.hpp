#pragma once

#include "mpi/datatype/datatype.hpp"

// Conversion of `count` elements between the packed form and external32, in host memory that does not
// overlap.
namespace skua {

// Throws MPI_ERR_CONVERSION for a value that its external32 form cannot hold.
void encode_external32(const Datatype& type, Count count, const std::byte* packed, std::byte* external);
void decode_external32(const Datatype& type, Count count, const std::byte* external, std::byte* packed);

}  // namespace skua
