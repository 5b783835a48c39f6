#include "mpi/datatype/section.hpp"

#include <algorithm>
#include <deque>

#include "mpi/base/error.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua {
namespace {

class StructBlocks {
 public:
  void add(Displacement place, Count count, const Datatype& type) {
    places_.push_back(place);
    counts_.push_back(count);
    types_.push_back(&type);
  }
  Ref<Datatype> make() const { return make_struct(counts_, places_, types_); }

 private:
  std::vector<Displacement> places_;
  std::vector<Count> counts_;
  std::vector<const Datatype*> types_;
};

struct Piece {
  Displacement place;
  Count bytes;
};

// Lays the signature of `count` elements over the pieces, which it uses up.
void lay_out(const Datatype& type, Count count, std::deque<Piece>& pieces, StructBlocks& blocks) {
  const Datatype* uniform = type.uniform_type();
  const bool is_flat = uniform != nullptr && uniform->is_dense();
  if (!is_flat && !type.members().empty()) {
    for (Count element = 0; element < count; ++element) {
      for (const auto [member, repeats] : type.members()) lay_out(*member, repeats, pieces, blocks);
    }
    return;
  }
  const Datatype& basic = is_flat ? *uniform : Datatype::byte();
  const auto size = static_cast<Count>(basic.size());
  for (Count left = count * static_cast<Count>(type.size()); left > 0;) {
    Piece& piece = pieces.front();
    Count taken = std::min(piece.bytes, left % size == 0 ? left : left % size);
    if (taken >= size) {
      taken -= taken % size;
      blocks.add(piece.place, taken / size, basic);
    } else {
      // The section splits a basic element, as a REAL one does an MPI_COMPLEX.
      blocks.add(piece.place, taken, Datatype::byte());
    }
    left -= taken;
    piece = {piece.place + taken, piece.bytes - taken};
    if (piece.bytes == 0) pieces.pop_front();
  }
}

bool lies_within_extent(const Datatype& type) {
  return type.extent() > 0 && type.true_lower_bound() >= 0 &&
         type.true_lower_bound() + type.true_extent() <= type.extent();
}

Ref<Datatype> committed(Ref<Datatype> type) {
  type->commit();
  return type;
}

}  // namespace

void Section::add_dimension(Count extent, Displacement stride) {
  if (extent == 1) return;
  if (dimensions_.empty() && stride == run_) {
    run_ *= extent;
  } else if (!dimensions_.empty() && stride == dimensions_.back().stride * dimensions_.back().extent) {
    dimensions_.back().extent *= extent;
  } else {
    dimensions_.push_back({extent, stride});
  }
}

Count Section::bytes() const {
  Count bytes = run_;
  for (const Dimension& dimension : dimensions_) bytes *= dimension.extent;
  return bytes;
}

Ref<Datatype> Section::view(Count count, const Datatype& type) const {
  check_fit(count, type);
  const auto tiles_a_run = [&](const Datatype& tile) {
    return lies_within_extent(tile) && run_ % tile.extent() == 0;
  };
  if (tiles_a_run(type)) return committed(regular_view(count, type));
  const Datatype* uniform = type.uniform_type();
  if (uniform != nullptr && uniform->is_dense() && tiles_a_run(*uniform) && type.is_dense() &&
      type.true_lower_bound() == 0) {
    return committed(regular_view(count * static_cast<Count>(type.size() / uniform->size()), *uniform));
  }
  return committed(irregular_view(count, type));
}

Ref<Datatype> Section::partition_view(Count partitions, Count count, const Datatype& type) const {
  Count total = 0;
  if (__builtin_mul_overflow(partitions, count, &total))
    fail(ErrorClass::count, "the partitions are too large");
  check_fit(total, type);
  if (partitions == 1 || dimensions_.empty()) return view(count, type);
  const auto [slices, stride] = dimensions_.back();
  const Count slice_bytes = bytes() / slices;
  const Count partition_bytes = count * type.extent();
  if (!lies_within_extent(type) || partition_bytes % slice_bytes != 0) {
    fail(ErrorClass::buffer, "each partition of this array section must span a multiple of ", slice_bytes,
         " bytes, but spans ", partition_bytes);
  }
  return committed(make_resized(*view(count, type), 0, partition_bytes / slice_bytes * stride));
}

void Section::check_fit(Count count, const Datatype& type) const {
  // In floating point, which cannot overflow.
  const long double last = static_cast<long double>(count - 1) * type.extent();
  const long double lowest = type.true_lower_bound() + std::min(last, 0.0L);
  const long double end = type.true_lower_bound() + type.true_extent() + std::max(last, 0.0L);
  if (lowest < 0 || end > bytes()) {
    fail(ErrorClass::buffer, count, " of ", type.description(), " do not fit in an array section of ",
         bytes(), " bytes");
  }
}

Displacement Section::place_of(Count offset) const {
  Displacement place = offset % run_;
  offset /= run_;
  for (const auto [extent, stride] : dimensions_) {
    place += offset % extent * stride;
    offset /= extent;
  }
  return place;
}

// Whole slices of the last dimension, then whole slices of the one before, and so on.
Ref<Datatype> Section::regular_view(Count count, const Datatype& type) const {
  std::vector<Ref<Datatype>> slices{make_contiguous(run_ / type.extent(), type)};
  for (const auto [extent, stride] : dimensions_) {
    slices.push_back(make_hvector(extent, 1, stride, *slices.back()));
  }
  StructBlocks blocks;
  Count slice_count = bytes() / type.extent();
  Displacement place = 0;
  for (std::size_t level = dimensions_.size(); level-- > 0;) {
    const auto [extent, stride] = dimensions_[level];
    slice_count /= extent;
    const Count whole = count / slice_count;
    if (whole == 0) continue;
    slices[level] = make_hvector(whole, 1, stride, *slices[level]);
    blocks.add(place, 1, *slices[level]);
    place += whole * stride;
    count %= slice_count;
  }
  if (count != 0) blocks.add(place, count, type);
  return blocks.make();
}

Ref<Datatype> Section::irregular_view(Count count, const Datatype& type) const {
  std::deque<Piece> pieces;
  for_each_run(type, 0, count * type.size(), [&](Displacement offset, std::size_t length) {
    for (const Count end = offset + static_cast<Count>(length); offset < end; offset += pieces.back().bytes) {
      pieces.push_back({place_of(offset), std::min<Count>(end - offset, run_ - offset % run_)});
    }
  });
  StructBlocks blocks;
  lay_out(type, count, pieces, blocks);
  return blocks.make();
}

SectionCopy::SectionCopy(const Section& section, SectionUse use)
    : view_(section.view(section.bytes(), Datatype::byte())),
      section_(Buffer::of(section.address(), 1, *view_)),
      use_(use),
      copy_(section_.bytes()),
      copied_in_(use == SectionUse::write_in_background && section_.device == nullptr ? copy_.size() : 0) {
  copy_in();
}

void SectionCopy::copy_in() {
  pack(section_, 0, copy_);
  std::copy_n(copy_.begin(), copied_in_.size(), copied_in_.begin());
}

void SectionCopy::copy_out() const {
  if (use_ == SectionUse::read) return;
  if (copied_in_.empty()) return unpack(section_, 0, copy_);
  // The program may meanwhile have changed the parts of the section that are not in the message.
  std::size_t at = 0;
  for_each_run(*view_, 0, copy_.size(), [&](Displacement offset, std::size_t length) {
    for (std::byte* target = section_.address + offset; length-- > 0; ++target, ++at) {
      if (copy_[at] != copied_in_[at]) *target = copy_[at];
    }
  });
}

}  // namespace skua
