#pragma once

#include <functional>
#include <optional>

#include "mpi/datatype/datatype.hpp"

// The bytes of consecutive elements as runs and strides. Offsets are relative to the first element's address.
namespace skua {

// `rows` runs of `block` bytes. The stride may be negative or less than the block; with one row it is the
// block.
struct Strided {
  Displacement offset;
  std::size_t block;
  Displacement stride;
  std::size_t rows;
};

// `count` elements as one two-dimensional pattern, if they are one. It takes constant time.
std::optional<Strided> as_strided(const Datatype& type, Count count);

// Visits the packed bytes [offset, offset + bytes) in order, as longest possible runs.
void for_each_run(const Datatype& type, std::size_t offset, std::size_t bytes,
                  const std::function<void(Displacement offset, std::size_t length)>& visit);
// The same bytes in order, with the runs of each innermost loop given together.
void for_each_strided(const Datatype& type, std::size_t offset, std::size_t bytes,
                      const std::function<void(const Strided&)>& visit);

// The lowest byte that `count` elements touch, and the distance from there to just past the highest.
struct Footprint {
  Displacement offset;
  std::size_t bytes;
};
Footprint footprint(const Datatype& type, Count count);

}  // namespace skua
