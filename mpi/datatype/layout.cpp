#include "mpi/datatype/layout.hpp"

#include <algorithm>

namespace skua {
namespace {

// Loops and sequences up to this long are spelled out inside larger ones, where a level would cost more.
constexpr std::size_t few_parts = 8;

bool is_short_loop(const Layout& layout) { return layout.body == nullptr && layout.rows <= few_parts; }

template <class Visit>
void for_each_row(const Layout& loop, Visit visit) {
  for (std::size_t row = 0; row < loop.rows; ++row) {
    visit(Layout{loop.offset + static_cast<Displacement>(row) * loop.stride, loop.block});
  }
}

Layout as_sequence(const std::vector<Layout>& parts) {
  const Displacement origin = parts.front().offset;
  const bool flat = std::all_of(parts.begin(), parts.end(), [](const Layout& part) { return part.is_run(); });
  auto sequence = std::make_shared<Sequence>();
  sequence->run_length = flat ? parts.front().block : 0;
  sequence->starts.reserve(parts.size() + 1);
  sequence->starts.push_back(0);
  for (const Layout& part : parts) {
    sequence->starts.push_back(sequence->starts.back() + part.size());
    if (part.block != sequence->run_length) sequence->run_length = 0;
    if (flat) {
      sequence->offsets.push_back(part.offset - origin);
    } else {
      sequence->parts.push_back(part);
      sequence->parts.back().offset -= origin;
    }
  }
  const std::size_t size = sequence->starts.back();
  return {.offset = origin, .block = size, .body = std::move(sequence)};
}

bool is_evenly_repeated(const std::vector<Layout>& parts) {
  const Displacement step = parts[1].offset - parts[0].offset;
  const auto differs = [step](const Layout& part, const Layout& next) {
    return next.offset - part.offset != step || next.block != part.block || next.rows != part.rows ||
           next.stride != part.stride || next.body != part.body;
  };
  return std::adjacent_find(parts.begin(), parts.end(), differs) == parts.end();
}

}  // namespace

Layout Layout::shifted(Displacement bytes) const {
  Layout result = *this;
  if (size() != 0) result.offset += bytes;
  return result;
}

Layout Layout::tiled(Displacement step) const {
  if (rows == 1) return {offset, block, 1, step, body};
  Displacement period = 0;
  if (!__builtin_mul_overflow(stride, rows, &period) && period == step) return *this;

  std::vector<Layout> parts;
  if (is_short_loop(*this)) {
    for_each_row(*this, [&](const Layout& run) { parts.push_back(run); });
  } else {
    parts.push_back(*this);
  }
  return as_sequence(parts).tiled(step);
}

Layout Layout::repeated(std::size_t count, Displacement step) const {
  if (count == 0 || size() == 0) return {};
  if (count == 1) return *this;
  if (is_run() && step == static_cast<Displacement>(block)) return {offset, block * count};
  Layout result = tiled(step);
  result.rows *= count;
  return result;
}

std::size_t Sequence::part_at(std::size_t position) const {
  if (position == 0) return 0;
  if (run_length != 0) return position / run_length;
  return std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
}

void LayoutBuilder::append(const Layout& part) {
  if (part.size() == 0) return;
  if (is_short_loop(part)) {
    for_each_row(part, [this](const Layout& run) { append_merging(run); });
  } else if (part.rows == 1 && part.body->starts.size() <= few_parts + 1) {
    const Sequence& inner = *part.body;
    for (const Layout& inner_part : inner.parts) append_merging(inner_part.shifted(part.offset));
    for (std::size_t i = 0; i < inner.offsets.size(); ++i) {
      append_merging({part.offset + inner.offsets[i], inner.length_of(i)});
    }
  } else {
    append_merging(part);
  }
}

void LayoutBuilder::append_merging(const Layout& part) {
  if (!parts_.empty() && part.is_run()) {
    Layout& last = parts_.back();
    if (last.is_run() && last.offset + static_cast<Displacement>(last.block) == part.offset) {
      last.block += part.block;
      return;
    }
  }
  parts_.push_back(part);
}

Layout LayoutBuilder::finish() && {
  if (parts_.empty()) return {};
  if (parts_.size() == 1) return parts_[0];
  if (is_evenly_repeated(parts_))
    return parts_[0].repeated(parts_.size(), parts_[1].offset - parts_[0].offset);
  return as_sequence(parts_);
}

}  // namespace skua
