#pragma once

#include <array>
#include <cstdint>

#include "mpi/core/info.hpp"

namespace skua::io {

// The hints that have an effect, named as programs give them.
enum class Hint {
  cb_buffer_size,
  cb_nodes,
  collective_buffering,
  file_perm,
  ind_rd_buffer_size,
  ind_wr_buffer_size,
  romio_cb_read,
  romio_cb_write,
  romio_ds_read,
  romio_ds_write,
  skua_locked_access,
  skua_mapped_writes,
  count
};

enum class Switch { automatic, enable, disable };

// Their values, as numbers that ranks can agree on by taking the largest.
class Hints {
 public:
  Hints();

  // Ignores a key or value that it does not know, and moves a number into its valid range.
  void take(const Info& given);
  Ref<Info> info() const;

  std::int64_t& operator[](Hint hint) { return values[static_cast<int>(hint)]; }
  std::int64_t operator[](Hint hint) const { return values[static_cast<int>(hint)]; }
  Switch setting(Hint hint) const { return static_cast<Switch>((*this)[hint]); }

  std::array<std::int64_t, static_cast<int>(Hint::count)> values{};
};

}  // namespace skua::io
