#pragma once

#include "mpi/io/file.hpp"

namespace skua::io {

// Moves a buffer's packed form to or from a view, from a position on, with no help from other ranks.
// Returns the bytes moved, which are fewer than all only in a read that meets the end of the file.
std::size_t transfer_directly(File& file, const Settings& settings, Direction direction, Offset position,
                              const Buffer& data);

}  // namespace skua::io
