#include "mpi/io/view.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::io {
namespace {

// Leaves room to add buffer sizes to any offset.
constexpr Offset largest_offset = Offset{1} << 62;

// How the runs of a layout follow one another.
struct Survey {
  Displacement first_start;
  Displacement last_start;
  Displacement last_end;
  std::size_t runs = 1;
  bool descends = false;
  bool overlaps = false;

  static Survey of_run(Displacement start, std::size_t length) {
    return {start, start, start + static_cast<Displacement>(length)};
  }

  Survey shifted(Displacement bytes) const {
    return {first_start + bytes, last_start + bytes, last_end + bytes, runs, descends, overlaps};
  }

  Survey followed_by(const Survey& next) const {
    return {first_start,
            next.last_start,
            next.last_end,
            runs + next.runs,
            descends || next.descends || next.first_start < last_start,
            overlaps || next.overlaps || next.first_start < last_end};
  }
};

Survey survey(const Layout& layout);

Survey survey(const Sequence& sequence) {
  const auto part = [&](std::size_t i) {
    return sequence.is_flat() ? Survey::of_run(sequence.offsets[i], sequence.length_of(i))
                              : survey(sequence.parts[i]);
  };
  Survey all = part(0);
  for (std::size_t i = 1; i < sequence.count(); ++i) all = all.followed_by(part(i));
  return all;
}

Survey survey(const Layout& layout) {
  const Survey row =
      (layout.body ? survey(*layout.body) : Survey::of_run(0, layout.block)).shifted(layout.offset);
  if (layout.rows == 1) return row;
  // Each row follows the one before as the second follows the first.
  const Survey pair = row.followed_by(row.shifted(layout.stride));
  const Survey last = row.shifted(static_cast<Displacement>(layout.rows - 1) * layout.stride);
  return {row.first_start,        last.last_start, last.last_end,
          row.runs * layout.rows, pair.descends,   pair.overlaps};
}

// MPI gives these faults no class. Programs expect the one that MPICH uses.
Survey checked_survey(const char* name, const Datatype& type, bool for_writing) {
  const Survey found = survey(type.layout());
  if (type.true_lower_bound() < 0) {
    fail(ErrorClass::io, name, " has the displacement ", type.true_lower_bound(),
         ", but none may be negative");
  }
  if (found.descends) fail(ErrorClass::io, "the displacements of ", name, " must not decrease");
  if (found.overlaps && for_writing) {
    fail(ErrorClass::io, name, " has parts that overlap, which needs a file opened with MPI_MODE_RDONLY");
  }
  return found;
}

}  // namespace

std::size_t mean_run_of(const Datatype& type) { return type.size() / survey(type.layout()).runs; }

View::View() : View(Datatype::byte(), Datatype::byte(), Representation::named("native"), true) {}

View::View(const Datatype& etype, const Datatype& filetype, const Representation& representation,
           bool for_writing)
    : etype_(etype),
      filetype_(filetype),
      representation_(&representation),
      layout_(representation.layout_of(filetype)),
      etype_bytes_(static_cast<Offset>(representation.size_of(etype))) {
  if (etype_bytes_ == 0) fail(ErrorClass::type, "etype has no data");
  checked_survey("etype", *representation.layout_of(etype), for_writing);
  if (is_empty()) return;
  const Survey found = checked_survey("filetype", *layout_, for_writing);
  if (layout_->size() % etype_bytes_ != 0) {
    fail(ErrorClass::arg, "filetype has ", layout_->size(), " bytes, which is not a multiple of etype's ",
         etype_bytes_);
  }
  if (layout_->extent() < 0) {
    fail(ErrorClass::io, "filetype has the extent ", layout_->extent(), ", which must not be negative");
  }
  mean_run_ = layout_->size() / found.runs;
  overlaps_ = found.overlaps;
}

Offset View::position_of(Offset etypes, std::size_t bytes) const {
  if (etypes < 0) fail(ErrorClass::arg, "the offset is ", etypes, ", but must not be negative");
  __extension__ using Wide = __int128;
  const Wide end = Wide{etypes} * etype_bytes_ + bytes;
  const auto reach = [&] {
    const Offset tiles = static_cast<Offset>(end) / std::max<Offset>(layout_->size(), 1);
    return Wide{tiles} * layout_->extent() + displacement + layout_->true_lower_bound();
  };
  if (end > largest_offset || reach() > largest_offset) {
    fail(ErrorClass::arg, "the offset is ", etypes, ", which leads past byte ", largest_offset,
         " of the file");
  }
  return etypes * etype_bytes_;
}

std::optional<Offset> View::find_run(Offset position, std::size_t bytes) const {
  std::optional<Offset> offset;
  for_each_strided(*layout_, position, bytes, [&](const Strided& piece) {
    if (piece.block == bytes) offset = displacement + piece.offset;
  });
  return offset;
}

Offset View::end_of(Offset file_size) const {
  if (is_empty() || file_size <= displacement) return 0;
  const Offset tiles = layout_->extent() == 0 ? 1 : (file_size - displacement) / layout_->extent() + 1;
  return static_cast<Offset>(divide_up(count_before(file_size, 0, tiles * layout_->size()), etype_bytes_));
}

bool View::is_ascending(Offset position, std::size_t bytes) const {
  if (overlaps_) return false;
  return layout_->extent() >= layout_->true_extent() || position % layout_->size() + bytes <= layout_->size();
}

Range View::range_of(Offset position, std::size_t bytes) const {
  const Offset last = position + static_cast<Offset>(bytes) - 1;
  if (is_ascending(position, bytes)) return {offset_of(position), offset_of(last) + 1};
  const auto tile_start = [&](Offset within) { return offset_of(within - within % layout_->size()); };
  return {tile_start(position), tile_start(last) + layout_->true_extent()};
}

std::size_t View::count_before(Offset offset, Offset position, std::size_t bytes) const {
  const auto are_before = [&](std::size_t count) {
    return offset_of(position + static_cast<Offset>(count) - 1) < offset;
  };
  if (are_before(bytes)) return bytes;
  if (!are_before(1)) return 0;
  std::size_t enough = 1;
  for (std::size_t too_many = bytes; too_many - enough > 1;) {
    const std::size_t middle = enough + (too_many - enough) / 2;
    (are_before(middle) ? enough : too_many) = middle;
  }
  return enough;
}

}  // namespace skua::io
