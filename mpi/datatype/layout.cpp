#include "mpi/datatype/layout.hpp"

#include <algorithm>

namespace skua {
namespace {

// Loops and sequences up to this long are spelled out inside larger ones, where a level would cost more.
constexpr std::size_t few_parts = 8;

bool have_same_form(const Layout& one, const Layout& other) {
  return one.block == other.block && one.rows == other.rows && one.body.get() == other.body.get() &&
         (one.rows == 1 || one.stride == other.stride);
}

bool is_evenly_repeated(const Sequence& sequence) {
  const auto is_even = [&](auto offset_of, auto is_like_first) {
    for (std::size_t i = 1; i < sequence.count(); ++i) {
      if (offset_of(i) - offset_of(i - 1) != offset_of(1) || !is_like_first(i)) return false;
    }
    return true;
  };
  if (sequence.is_flat()) {
    return is_even([&](std::size_t i) { return sequence.offsets[i]; },
                   [&](std::size_t i) { return sequence.length_of(i) == sequence.length_of(0); });
  }
  return is_even([&](std::size_t i) { return sequence.parts[i].offset; },
                 [&](std::size_t i) { return have_same_form(sequence.parts[i], sequence.parts[0]); });
}

std::size_t common_run_length(const Sequence& sequence) {
  if (!sequence.is_flat()) return 0;
  for (std::size_t i = 1; i < sequence.count(); ++i) {
    if (sequence.length_of(i) != sequence.length_of(0)) return 0;
  }
  return sequence.length_of(0);
}

}  // namespace

Layout Layout::shifted(Displacement bytes) const {
  Layout result = *this;
  if (size() != 0) result.offset += bytes;
  return result;
}

Layout Layout::tiled(Displacement step) const {
  if (rows == 1) return {offset, block, 1, step, body};
  if (continues_at(step)) return *this;

  LayoutBuilder row(1);
  row.append(*this);
  Layout result = std::move(row).as_sequence();
  result.stride = step;
  return result;
}

Layout Layout::repeated(std::size_t count, Displacement step) const {
  if (count == 0 || size() == 0) return {};
  if (count == 1) return *this;
  if (is_run() && step == static_cast<Displacement>(block)) return {offset, block * count};
  if (rows == 1) return {offset, block, count, step, body};
  Layout result = tiled(step);
  result.rows *= count;
  return result;
}

std::size_t Sequence::part_at(std::size_t position) const {
  if (position == 0) return 0;
  if (run_length != 0) return position / run_length;
  return std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
}

void Sequence::release() const {
  if (add_references(-1) == 0) delete this;
}

LayoutBuilder::LayoutBuilder(std::size_t expected_parts) {
  sequence_->starts.reserve(expected_parts + 1);
  sequence_->offsets.reserve(expected_parts);
}

void LayoutBuilder::append(const Layout& part) {
  if (part.size() == 0) return;
  if (!part.body && part.rows <= few_parts) {
    append_runs(part.rows, [&](std::size_t row) {
      return Run{part.offset + static_cast<Displacement>(row) * part.stride, part.block};
    });
  } else if (part.rows == 1 && part.body->count() <= few_parts) {
    for (std::size_t i = 0; i < part.body->count(); ++i) {
      const Layout inner = part.body->part(i).shifted(part.offset);
      inner.is_run() ? append(inner) : append_part(inner);
    }
  } else {
    append_part(part);
  }
}

// The first part that is not a run ends the flat form.
void LayoutBuilder::append_part(const Layout& part) {
  Sequence& sequence = *sequence_;
  if (sequence.count() == 0) origin_ = part.offset;
  for (std::size_t i = 0; i < sequence.offsets.size(); ++i) {
    sequence.parts.push_back({sequence.offsets[i], sequence.length_of(i)});
  }
  sequence.offsets.clear();

  const Displacement offset = wrapping_difference(part.offset, origin_);
  Layout* const last = part.is_run() ? &sequence.parts.back() : nullptr;
  if (last != nullptr && last->is_run() && wrapping_sum(last->offset, last->block) == offset) {
    last->block += part.block;
    sequence.starts.back() += part.block;
    return;
  }
  sequence.starts.push_back(sequence.starts.back() + part.size());
  sequence.parts.push_back(part);
  sequence.parts.back().offset = offset;
}

Layout LayoutBuilder::finish() && {
  const Sequence& sequence = *sequence_;
  if (sequence.count() == 0) return {};
  if (sequence.count() == 1) return sequence.part(0).shifted(origin_);
  if (!is_evenly_repeated(sequence)) return std::move(*this).as_sequence();
  return sequence.part(0).shifted(origin_).repeated(sequence.count(), sequence.part(1).offset);
}

Layout LayoutBuilder::as_sequence() && {
  sequence_->run_length = common_run_length(*sequence_);
  const std::size_t size = sequence_->starts.back();
  return {.offset = origin_, .block = size, .body = sequence_};
}

}  // namespace skua
