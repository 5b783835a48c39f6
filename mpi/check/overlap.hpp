#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mpi/datatype/buffer.hpp"

namespace skua::check {

// The addresses [begin, end).
struct Interval {
  std::uintptr_t begin;
  std::uintptr_t end;
};

// The memory of a buffer that has data. The buffer's datatype must outlive it.
class Region {
 public:
  explicit Region(const Buffer& buffer);

  const Buffer& buffer() const { return buffer_; }
  // From its lowest byte to its highest.
  const Interval& hull() const { return hull_; }
  bool has_gaps() const { return has_gaps_; }

  // The address of a byte that both have. It is exact: interleaved buffers have none.
  std::optional<std::uintptr_t> byte_shared_with(const Region& other) const;

  // In rising order, with none touching the next.
  const std::vector<Interval>& runs() const;

 private:
  bool is_interleaved_with(const Region& other) const;

  Buffer buffer_;
  Interval hull_;
  bool has_gaps_ = false;
  // Listed on first use, which most regions never see.
  mutable std::vector<Interval> runs_;
};

}  // namespace skua::check
