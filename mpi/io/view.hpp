#pragma once

#include <optional>

#include "mpi/io/descriptor.hpp"
#include "mpi/io/representation.hpp"

namespace skua::io {

// The mean length of the runs of bytes in a type that has data.
std::size_t mean_run_of(const Datatype& type);

// The bytes of a file that one rank sees. A position counts those bytes, and an offset the file's.
class View {
 public:
  // Every byte, unconverted.
  View();
  // Throws unless MPI allows these types. Only a view that is not for writing may overlap itself.
  View(const Datatype& etype, const Datatype& filetype, const Representation& representation,
       bool for_writing);

  const Datatype& etype() const { return *etype_; }
  const Datatype& filetype() const { return *filetype_; }
  const Representation& representation() const { return *representation_; }
  Offset etype_bytes() const { return etype_bytes_; }

  // The filetype as it lies in the file, from `displacement` on.
  const Datatype& layout() const { return *layout_; }
  bool is_empty() const { return layout_->size() == 0; }
  bool is_contiguous() const { return layout_->is_dense(); }
  std::size_t mean_run() const { return mean_run_; }

  // The position of an etype. Throws unless it and the `bytes` from there can lie in a file.
  Offset position_of(Offset etypes, std::size_t bytes = 0) const;
  Offset offset_of(Offset position) const { return *run_of(position, 1); }
  // The first etype that starts past the last byte of a file.
  Offset end_of(Offset file_size) const;

  // The rest is about `bytes`, at least one, from a position on.

  // Where they lie, if that is in one run of at most the mean length, or the view has no gaps.
  std::optional<Offset> run_of(Offset position, std::size_t bytes) const {
    if (is_contiguous()) return displacement + layout_->true_lower_bound() + position;
    return bytes <= mean_run_ ? find_run(position, bytes) : std::nullopt;
  }
  // True if each lies after the one before.
  bool is_ascending(Offset position, std::size_t bytes) const;
  // A range that holds them all, and is tight if they ascend.
  Range range_of(Offset position, std::size_t bytes) const;
  // How many lie before an offset, if they ascend.
  std::size_t count_before(Offset offset, Offset position, std::size_t bytes) const;

  Offset displacement = 0;

 private:
  std::optional<Offset> find_run(Offset position, std::size_t bytes) const;

  Ref<const Datatype> etype_;
  Ref<const Datatype> filetype_;
  const Representation* representation_;
  Ref<const Datatype> layout_;
  Offset etype_bytes_;
  std::size_t mean_run_ = 1;
  bool overlaps_ = false;
};

}  // namespace skua::io
