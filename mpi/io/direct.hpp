#pragma once

#include "mpi/io/file.hpp"

namespace skua::io {

// Using a mapping safely takes about five system calls. A write that it replaces is one call and one copy as
// well, so it gains only the wait for other ranks.
inline constexpr std::size_t shortest_mapped_overwrite = 128 * KiB;

// True if writes may put back the bytes between their runs.
inline bool rewrites_gaps(const Hints& hints, Direction direction) {
  return direction == Direction::write && hints[Hint::skua_mapped_writes] == 0 &&
         hints.setting(Hint::romio_ds_write) == Switch::enable;
}

inline bool needs_lock(const Settings& settings, Direction direction) {
  return settings.atomic || settings.hints[Hint::skua_locked_access] != 0 ||
         rewrites_gaps(settings.hints, direction);
}

// The general case of what follows, for at least one byte.
std::size_t transfer_by_best_method(File& file, const Settings& settings, Direction direction,
                                    Offset position, const Buffer& data);

// Moves a buffer's packed form to or from a view, from a position on, with no help from other ranks.
// Returns the bytes moved, which are fewer than all only in a read that meets the end of the file.
// The case of one system call is inline, because each function that returns after one is mispredicted.
inline std::size_t transfer_directly(File& file, const Settings& settings, Direction direction,
                                     Offset position, const Buffer& data) {
  const std::size_t bytes = data.bytes();
  if (bytes == 0 || settings.view.is_empty()) return 0;
  if (data.is_plain() && bytes < shortest_mapped_overwrite && !needs_lock(settings, direction)) {
    if (const std::optional<Offset> offset = settings.view.run_of(position, bytes))
      return file.descriptor.transfer(direction, *offset, {data.data(), bytes});
  }
  return transfer_by_best_method(file, settings, direction, position, data);
}

}  // namespace skua::io
